// Command sandbox starts the stack that the demo uses, and leaves it up until it is interrupted.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
	"runnergate.io/runnergate/internal/testbed/tools"
)

const guide = `
The sandbox is up. In another terminal, in this checkout:

  export KUBECONFIG=%q PATH=%q:%q:"$PATH"
  kubectl -n ci apply -f manifests/examples/runner.yaml
  kubectl -n ci apply -f manifests/examples/orphaned-runner.yaml
  runnergate scan -A --config %q

Namespace ci is enforced and ci-trial is audited. Any namespace named ci-* is granted every scope.
There is no kubelet, so pods stay Pending, and runnergate is a local process in its pods' place.
So doctor finds no ready endpoints here, adopt no running runner to look up, and scan reports each runner
as down after 5 minutes. Give all three that --config: the one in the cluster is the chart's default, and has no forge.

  Gitea    %s (user %s, password %s), known to the examples as forge.example.com
  Metrics  http://%s/metrics
  Log      %s

Press Ctrl-C to stop it and delete everything.
`

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	kubectl, err := tools.Path("kubectl")
	if err != nil {
		return err
	}
	fmt.Println("Starting Kubernetes, cert-manager, Gitea and runnergate on this machine...")
	s, err := sandbox.Start(ctx, sandbox.Options{RunnerCRDs: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Stop()) }()
	namespaces := filepath.Join(tools.Root(), "manifests", "examples", "namespaces.yaml")
	if err := s.Kubectl(ctx, "", "apply", "-f", namespaces).Err; err != nil {
		return err
	}
	replica := s.Replicas()[0]
	fmt.Printf(guide, s.Kubeconfig, filepath.Dir(s.Binary), filepath.Dir(kubectl), s.ConfigFile,
		s.Gitea.URL, giteaserver.Admin, giteaserver.Password, replica.MetricsAddress, replica.LogFile)
	<-ctx.Done()
	return nil
}
