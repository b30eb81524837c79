// Package sandbox runs the whole stack on loopback: a control plane,
// cert-manager, Gitea, and the built binary behind the manifests that users apply.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/sandbox/certmanager"
	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/testbed/controlplane"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// Options vary the stack. The zero value is the default install with one replica.
type Options struct {
	Binary   string // default: built from the checkout
	Manifest string // the YAML to install; default: manifests/install.yaml
	Replicas int
	// RunnerCRDs installs the kinds of KEDA and ARC.
	RunnerCRDs bool
	// Configure may edit s.Config before the first replica starts. The cluster and Gitea are up by then.
	Configure func(s *Sandbox) error
}

// Sandbox is a running stack.
type Sandbox struct {
	*controlplane.ControlPlane
	// Gitea has the organisation acme and its repository acme/widgets.
	Gitea *giteaserver.Server
	// GitHub and Forgejo are nil until Options.Configure adds them.
	GitHub  *forgetest.GitHub
	Forgejo *forgetest.Forgejo
	// Kubelet is nil until Options.Configure adds it.
	Kubelet *Kubelet
	// Config starts as the installed one, but with Gitea as its one forge: "gitea", also
	// known as https://forge.example.com. Namespaces ci and ci-* are granted all of it.
	Config config.Config

	Binary           string
	ConfigFile       string
	CertDir          string
	ServerKubeconfig string // signs in as runnergate's ServiceAccount

	service  string // the Service's cluster address
	stops    []func() error
	mu       sync.Mutex
	replicas []*Replica
}

// Start returns once the API server is getting answers from the webhook.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	certmanager.Silence()
	s := &Sandbox{Binary: options.Binary}
	if err := s.start(ctx, options); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, options Options) error {
	var parts errgroup.Group
	parts.Go(s.startGitea)
	parts.Go(func() error { return s.startCluster(ctx, options) })
	if err := parts.Wait(); err != nil {
		return err
	}
	if err := s.configure(ctx, options); err != nil {
		return err
	}
	for range max(options.Replicas, 1) {
		if _, err := s.AddReplica(ctx); err != nil {
			return err
		}
	}
	return s.AwaitHooks(ctx)
}

func (s *Sandbox) startGitea() (err error) {
	if s.Gitea, err = giteaserver.Start(giteaserver.Options{}); err != nil {
		return err
	}
	s.onStop(s.Gitea.Close)
	return errors.Join(s.Gitea.CreateOrg("acme"), s.Gitea.CreateRepo("acme/widgets"))
}

func (s *Sandbox) startCluster(ctx context.Context, options Options) (err error) {
	var cluster controlplane.Options
	if options.RunnerCRDs {
		if cluster.CRDs, err = RunnerCRDs(ctx); err != nil {
			return err
		}
	}
	if s.ControlPlane, err = controlplane.Start(cluster); err != nil {
		return err
	}
	s.onStop(s.ControlPlane.Stop)
	stopCertManager, err := certmanager.Start(s.Kubeconfig)
	if err != nil {
		return err
	}
	s.onStop(stopCertManager)
	if err := s.install(ctx, options.Manifest); err != nil {
		return err
	}
	if s.Binary == "" {
		if s.Binary, err = Build(ctx, s.Dir); err != nil {
			return err
		}
	}
	return s.mountCertificate(ctx)
}

func (s *Sandbox) configure(ctx context.Context, options Options) error {
	var installed corev1.ConfigMap
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: Name}, &installed); err != nil {
		return err
	}
	if err := yaml.Unmarshal([]byte(installed.Data["config.yaml"]), &s.Config); err != nil {
		return err
	}
	tokenFile, err := s.WriteFile("gitea-token", s.Gitea.Token)
	if err != nil {
		return err
	}
	s.Config.Forges = []config.Forge{{
		Name:      "gitea",
		Type:      scope.Gitea,
		URL:       s.Gitea.URL,
		Aliases:   []string{"https://forge.example.com"},
		TokenFile: tokenFile,
		Grants:    []config.Grant{{Namespaces: []string{"ci", "ci-*"}, Scopes: []string{"*", "*/*", "@instance"}}},
	}}
	if options.Configure != nil {
		if err := options.Configure(s); err != nil {
			return fmt.Errorf("configure the sandbox: %w", err)
		}
	}
	return s.writeConfig()
}

func (s *Sandbox) writeConfig() error {
	text, err := yaml.Marshal(s.Config)
	if err == nil {
		s.ConfigFile, err = s.WriteFile("config.yaml", string(text))
	}
	return err
}

// WriteFile saves a file, such as a credential, that lasts as long as the sandbox.
func (s *Sandbox) WriteFile(name, content string) (path string, err error) {
	path = filepath.Join(s.Dir, name)
	return path, os.WriteFile(path, []byte(content), 0o600)
}

// Roll saves Config and replaces the replicas one by one, as a rollout does.
func (s *Sandbox) Roll(ctx context.Context) error {
	if err := s.writeConfig(); err != nil {
		return err
	}
	for _, old := range s.Replicas() {
		if _, err := s.AddReplica(ctx); err != nil {
			return err
		}
		if err := s.RemoveReplica(old); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) onStop(stop func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stops = append(s.stops, stop)
}

// Stop ends every process and removes every file.
func (s *Sandbox) Stop() error {
	var errs []error
	for _, r := range s.Replicas() {
		errs = append(errs, s.RemoveReplica(r))
	}
	for _, stop := range slices.Backward(s.stops) {
		errs = append(errs, stop())
	}
	return errors.Join(errs...)
}
