package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/util/cert"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/process"
	"runnergate.io/runnergate/internal/testbed/tools"
)

const opaPath = "/v0/data/runner/main"

// clientFor speaks HTTP/1.1 with keep-alive, as the API server does to a Service.
func clientFor(certDir string) (*http.Client, error) {
	roots, err := cert.NewPool(filepath.Join(certDir, "ca.crt"))
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: roots, ServerName: sandbox.Name + "." + sandbox.Namespace + ".svc"},
		MaxIdleConnsPerHost: inFlight,
		DisableCompression:  true,
	}}, err
}

// startPeers gives every peer runnergate's own certificate, so that TLS costs each the same.
func (b *bench) startPeers(ctx context.Context) error {
	if b.baseline != nil && b.opa != nil {
		return nil
	}
	return errors.Join(b.startBaseline(ctx), b.startOPA(ctx), b.startReleased(ctx))
}

func (b *bench) startBaseline(ctx context.Context) (err error) {
	baseline, module := filepath.Join(b.usual.Dir, "baseline"), filepath.Join(tools.Root(), "e2e")
	build := exec.CommandContext(ctx, "go", "build", "-C", module, "-o", baseline, "./cmd/baseline")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the baseline: %w\n%s", err, output)
	}
	b.baseline, err = b.startPeer(ctx, baseline, "/pod", func(port string) []string {
		return []string{"-port", port, "-cert-dir", b.usual.CertDir}
	})
	return err
}

func (b *bench) startOPA(ctx context.Context) error {
	s := b.usual
	opa, err := tools.Path("opa")
	if err != nil {
		return err
	}
	data, err := s.WriteFile("data.json", fmt.Sprintf(`{"forge": {"url": %q, "authorization": %q},
		"tokens": {"acme/widgets": "an-example-token"}, "claims": {"ci": {"widgets-work": ["ReadWriteOnce"]}}}`,
		s.Gitea.URL, "token "+s.Gitea.Token))
	if err != nil {
		return err
	}
	b.opa, err = b.startPeer(ctx, opa, opaPath, func(port string) []string {
		return []string{
			"run", "--server", "--skip-version-check", "--log-level=error", "--addr=127.0.0.1:" + port,
			"--tls-cert-file=" + filepath.Join(s.CertDir, "tls.crt"),
			"--tls-private-key-file=" + filepath.Join(s.CertDir, "tls.key"),
			filepath.Join(tools.Root(), "e2e", "cmd", "bench", "runner.rego"), data,
		}
	})
	return err
}

// startReleased runs the earlier binary as a leader, so that it holds as much in memory as the one measured.
func (b *bench) startReleased(ctx context.Context) error {
	if b.releasedBinary == "" {
		return nil
	}
	replica, err := b.usual.startReplica(ctx, scanEvery(rarely), b.releasedBinary, "serve", "--leader-elect=false")
	if err == nil {
		b.released, b.stops = b.usual.serverOf(replica), append(b.stops, replica.Stop)
	}
	return err
}

func (b *bench) startPeer(ctx context.Context, program, podPath string, args func(string) []string) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	peer := &server{address: listener.Addr().String(), client: b.usual.server.client}
	listener.Close()
	_, port, _ := net.SplitHostPort(peer.address)
	log := filepath.Join(b.usual.Dir, filepath.Base(program)+".log")
	running, err := process.Start(log, program, args(port)...)
	if err != nil {
		return nil, err
	}
	peer.pid, b.stops = running.Pid(), append(b.stops, running.Stop)
	return peer, sandbox.Await(ctx, program, func() error { return peer.send(ctx, podPath, podReview) })
}
