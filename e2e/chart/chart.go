// Package chart renders runnergate's Helm chart with the real helm.
package chart

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"runnergate.io/runnergate/internal/testbed/tools"
)

// Render returns the manifests, with their Namespace, for a values file's text.
// The flags go to `helm template`.
func Render(values string, flags ...string) (string, error) {
	helm, err := tools.Path("helm")
	if err != nil {
		return "", err
	}
	args := []string{
		"template", "runnergate", filepath.Join(tools.Root(), "manifests", "chart"),
		"--namespace=runnergate-system", "--set=createNamespace=true", "--values=-",
	}
	var stderr strings.Builder
	cmd := exec.Command(helm, append(args, flags...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(values), &stderr
	manifests, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("helm template: %w\n%s", err, &stderr)
	}
	return string(manifests), nil
}
