package sandbox

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"runnergate.io/runnergate/internal/testbed/controlplane"
	"runnergate.io/runnergate/internal/testbed/tools"
)

// InstallOpenReports applies the CRDs of the OpenReports module that runnergate is built with.
func InstallOpenReports(ctx context.Context, cluster *controlplane.ControlPlane) error {
	list := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/openreports/reports-api")
	list.Dir = tools.Root()
	dir, err := list.Output()
	if err != nil {
		return fmt.Errorf("find the OpenReports module: %w", err)
	}
	crds := filepath.Join(strings.TrimSpace(string(dir)), "config", "crd")
	if err := cluster.Kubectl(ctx, "", "apply", "--server-side", "-f", crds).Err; err != nil {
		return err
	}
	return Await(ctx, "the Report kind", func() error {
		return cluster.Kubectl(ctx, "", "get", "reports.openreports.io").Err
	})
}
