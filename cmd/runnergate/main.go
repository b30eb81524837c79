// Command runnergate is a Kubernetes admission webhook for self-hosted CI
// runners, and the tools that go with it.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/report"
)

// exitError sets the exit code of a command that has already printed why it failed.
type exitError int

// exitWith returns nil for success.
func exitWith(code int) error {
	if code == report.ExitClean {
		return nil
	}
	return exitError(code)
}

func (e exitError) Error() string { return "exit status " + strconv.Itoa(int(e)) }

func main() { os.Exit(run(newRootCommand(os.Args[0]))) }

func run(root *cobra.Command) int {
	err := root.Execute()
	if err == nil {
		return report.ExitClean
	}
	if code, ok := errors.AsType[exitError](err); ok {
		return int(code)
	}
	prefix := "error: "
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		fmt.Fprintln(root.ErrOrStderr(), prefix+phrase.Line(strings.TrimSpace(line)))
		prefix = "  "
	}
	return report.ExitIncomplete
}

func newRootCommand(calledAs string) *cobra.Command {
	root := &cobra.Command{
		Use:   "runnergate",
		Short: "Keeps self-hosted CI runners on Kubernetes from hanging, crash-looping or stranding volumes",
		Example: `  runnergate check -f manifests/     # before merge; needs no cluster
  runnergate scan -A                 # what is wrong right now; needs no install
  runnergate adopt -A --out adopt    # from working runners to enforced
  runnergate explain claim-reuse`,
		SilenceErrors: true,
		SilenceUsage:  true,
		Version:       buildVersion(),
	}
	root.AddCommand(
		newServeCommand(),
		newCheckCommand(),
		newScanCommand(),
		newAdoptCommand(),
		newDoctorCommand(),
		newExplainCommand(),
		newPreflightCommand(),
		newVersionCommand(),
	)
	if strings.HasPrefix(filepath.Base(calledAs), "kubectl-") {
		showAsPlugin(root)
	}
	return root
}

func showAsPlugin(root *cobra.Command) {
	const name = "kubectl runnergate"
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: name}
	for _, command := range append([]*cobra.Command{root}, root.Commands()...) {
		command.Example = strings.ReplaceAll(command.Example, " runnergate ", " "+name+" ")
	}
}
