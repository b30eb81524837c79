package controlplane

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"runnergate.io/runnergate/internal/testbed/tools"
)

// Result is what a person at a terminal would see of a command.
type Result struct {
	Stdout   string
	Stderr   string // kubectl prints warnings and denials here
	ExitCode int
	Err      error // nil only if the command ran and exited with 0; includes Stderr
}

// Warnings returns each warning that kubectl printed, without its prefix.
func (r Result) Warnings() []string {
	var warnings []string
	for line := range strings.Lines(r.Stderr) {
		if warning, ok := strings.CutPrefix(line, "Warning: "); ok {
			warnings = append(warnings, strings.TrimSpace(warning))
		}
	}
	return warnings
}

// Kubectl runs the real kubectl as the administrator.
func (c *ControlPlane) Kubectl(ctx context.Context, stdin string, args ...string) Result {
	kubectl, err := tools.Path("kubectl")
	if err != nil {
		return Result{ExitCode: -1, Err: err}
	}
	return c.Run(ctx, stdin, kubectl, args...)
}

// Shell runs commands as if pasted into a terminal, and stops at the first that fails.
func (c *ControlPlane) Shell(ctx context.Context, script string) Result {
	return c.Run(ctx, "", "sh", "-ec", script)
}

// Run runs any program with this cluster as its $KUBECONFIG and kubectl on its $PATH.
func (c *ControlPlane) Run(ctx context.Context, stdin, program string, args ...string) Result {
	kubectl, err := tools.Path("kubectl")
	if err != nil {
		return Result{ExitCode: -1, Err: err}
	}
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	cmd.Env = append(os.Environ(),
		"KUBECONFIG="+c.Kubeconfig,
		"KUBECACHEDIR="+filepath.Join(c.Dir, "kubectl-cache"),
		"KUBERC=off",
		"PATH="+filepath.Dir(kubectl)+string(os.PathListSeparator)+os.Getenv("PATH"),
	)
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode(), Err: err}
}
