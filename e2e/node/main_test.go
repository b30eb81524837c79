//go:build node

// Package node_test runs runnergate's image and real runners on a real kubelet.
//
// run.sh supplies what the tests need: a throwaway one-node cluster in
// $KUBECONFIG whose node is this machine, the images of run.sh loaded into it,
// and the image's own binary in $RUNNERGATE_BINARY.
package node_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"

	"golang.org/x/sync/errgroup"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/e2e/sandbox/certmanager"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/testbed/controlplane"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
	"runnergate.io/runnergate/internal/testbed/tools"
)

var (
	cluster *controlplane.ControlPlane
	nodeIP  string // where pods reach the servers of this process
	binary  = os.Getenv("RUNNERGATE_BINARY")

	gitea  *giteaserver.Server
	flaky  *giteaserver.Server // a second one, for the test that takes its forge down
	github *forgetest.GitHub

	templates = template.Must(template.ParseGlob("testdata/*.yaml"))
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// run leaves stopping the servers to run.sh, which ends the node and all that runs in it.
func run(m *testing.M) (err error) {
	if binary == "" {
		return errors.New("these tests install and uninstall runnergate: run them with `make test-node`")
	}
	ctx, kubeconfig := context.Background(), os.Getenv("KUBECONFIG")
	if cluster, err = controlplane.Attach(kubeconfig, os.TempDir()); err != nil {
		return err
	}
	address := cluster.Kubectl(ctx, "", "get", "nodes",
		`-o=jsonpath={.items[0].status.addresses[?(@.type=="InternalIP")].address}`)
	if nodeIP = address.Stdout; address.Err != nil {
		return address.Err
	}
	var parts errgroup.Group
	parts.Go(func() (err error) { gitea, err = startGitea(); return err })
	parts.Go(func() (err error) { flaky, err = startGitea(); return err })
	parts.Go(func() (err error) { github, err = startGitHub(); return err })
	parts.Go(func() error { _, err := certmanager.Start(kubeconfig); return err })
	if err := parts.Wait(); err != nil {
		return err
	}
	if err := install(ctx); err != nil {
		return fmt.Errorf("%w\n%s", err, stateOf(sandbox.Namespace))
	}
	m.Run()
	return nil
}

func startGitea() (*giteaserver.Server, error) {
	server, err := giteaserver.Start(giteaserver.Options{Host: nodeIP})
	if err != nil {
		return nil, err
	}
	return server, server.CreateOrg("acme")
}

// install follows the install guide, in a namespace that enforces the restricted level.
func install(ctx context.Context) error {
	prepare := cluster.Shell(ctx, fmt.Sprintf(`
		kubectl create namespace %[1]s
		kubectl label namespace %[1]s pod-security.kubernetes.io/enforce=restricted
		kubectl -n %[1]s create secret generic forges \
			--from-literal=gitea=%s --from-literal=flaky=%s --from-literal=github=%s`,
		sandbox.Namespace, gitea.Token, flaky.Token, github.Token))
	if prepare.Err != nil {
		return prepare.Err
	}
	if err := helm(ctx, "install"); err != nil {
		return err
	}
	return (&sandbox.Sandbox{ControlPlane: cluster}).AwaitHooks(ctx)
}

// helm installs or upgrades the release, and waits until it is ready.
func helm(ctx context.Context, verb string, flags ...string) error {
	program, err := tools.Path("helm")
	if err != nil {
		return err
	}
	values, err := render("values.yaml", map[string]string{"Gitea": gitea.URL, "Flaky": flaky.URL, "GitHub": github.URL})
	if err != nil {
		return err
	}
	args := []string{
		verb, "runnergate", filepath.Join(tools.Root(), "manifests", "chart"), "-n", sandbox.Namespace, "--values=-",
		"--wait", "--timeout=3m",
	}
	return cluster.Run(ctx, values, program, append(args, flags...)...).Err
}

func render(name string, data any) (string, error) {
	var text strings.Builder
	err := templates.ExecuteTemplate(&text, name, data)
	return text.String(), err
}

// stateOf is what someone would look at first after a failure.
func stateOf(namespace string) string {
	return cluster.Shell(context.Background(), fmt.Sprintf(`
		exec 2>&1
		kubectl -n %[1]s get deployments,statefulsets,pods,pvc,events
		for pod in $(kubectl -n %[1]s get pods -o name); do
			kubectl -n %[1]s logs "$pod" --all-containers --prefix --tail=30 || true
		done`, namespace)).Stdout
}
