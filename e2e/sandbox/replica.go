package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"runnergate.io/runnergate/internal/testbed/process"
	"runnergate.io/runnergate/internal/testbed/tools"
)

// Replica is one `runnergate serve` process.
type Replica struct {
	*process.Process
	WebhookAddress string
	MetricsAddress string
	HealthAddress  string
}

// Build compiles the checkout into dir and returns the binary. It respects $GOFLAGS.
func Build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "runnergate")
	build := exec.CommandContext(ctx, "go", "build", "-tags=kustomize_disable_go_plugin_support", // as make build does
		"-o", binary, "./cmd/runnergate")
	build.Dir = tools.Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build runnergate: %w\n%s", err, output)
	}
	return binary, nil
}

// Replicas returns the replicas behind the Service, oldest first.
func (s *Sandbox) Replicas() []*Replica {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.replicas)
}

// AddReplica starts a replica on ConfigFile and, once it is ready, puts it behind the Service.
func (s *Sandbox) AddReplica(ctx context.Context) (*Replica, error) {
	r, err := s.StartReplica(ctx, s.Binary, "serve")
	if err == nil {
		s.route(func(replicas []*Replica) []*Replica { return append(replicas, r) })
	}
	return r, err
}

// StartReplica adds the sandbox's flags to a serve command, and returns once it is ready.
// The replica is not behind the Service, and the caller must stop it.
func (s *Sandbox) StartReplica(ctx context.Context, program string, args ...string) (*Replica, error) {
	addresses, err := FreeAddresses(3)
	if err != nil {
		return nil, err
	}
	log, err := os.CreateTemp(s.Dir, "runnergate-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	r := &Replica{WebhookAddress: addresses[0], MetricsAddress: addresses[1], HealthAddress: addresses[2]}
	r.Process, err = process.Start(log.Name(), program, append(args,
		"--config="+s.ConfigFile,
		"--cert-dir="+s.CertDir,
		"--kubeconfig="+s.ServerKubeconfig,
		"--webhook-address="+r.WebhookAddress,
		"--metrics-address="+r.MetricsAddress,
		"--health-address="+r.HealthAddress,
	)...)
	if err != nil {
		return nil, err
	}
	if err := r.awaitReady(ctx); err != nil {
		r.Kill()
		return nil, fmt.Errorf("%w\n%s", err, r.Log())
	}
	return r, nil
}

// RemoveReplica takes a replica out of the Service and stops it. It is an error
// if the replica does not exit cleanly, as it will not after a data race.
func (s *Sandbox) RemoveReplica(r *Replica) error {
	s.withdraw(r)
	if err := r.Stop(); err != nil {
		return fmt.Errorf("runnergate serve: %w\n%s", err, r.Log())
	}
	return nil
}

// CrashReplica kills a replica while it is still behind the Service.
func (s *Sandbox) CrashReplica(r *Replica) {
	r.Kill()
	s.withdraw(r)
}

func (s *Sandbox) withdraw(r *Replica) {
	s.route(func(replicas []*Replica) []*Replica {
		return slices.DeleteFunc(replicas, func(other *Replica) bool { return other == r })
	})
}

func (s *Sandbox) route(change func([]*Replica) []*Replica) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replicas = change(s.replicas)
	backends := make([]string, len(s.replicas))
	for i, r := range s.replicas {
		backends[i] = r.WebhookAddress
	}
	s.Services.Route(s.service, backends...)
}

func (r *Replica) awaitReady(ctx context.Context) error {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	return Await(ctx, "runnergate to be ready", func() error {
		select {
		case <-r.Exited():
			giveUp()
		default:
		}
		_, err := Get(ctx, "http://"+r.HealthAddress+"/readyz")
		return err
	})
}

// Get returns the body of a page, or an error unless its status is 200.
func Get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	// A gzip writer would add most of a megabyte to the heap that a test is measuring.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// FreeAddresses holds every port until it has them all, so that they differ.
func FreeAddresses(n int) ([]string, error) {
	addresses := make([]string, n)
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses[i] = listener.Addr().String()
	}
	return addresses, nil
}
