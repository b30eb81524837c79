package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"runnergate.io/runnergate/internal/scan"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/source/records"
)

func newScanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Report what is wrong with the runners in a cluster",
		Long: `Lists the runners in a live cluster, and each finding with its remedy. It only reads, with
your own kubeconfig, and needs no install, label or configuration. It asks the forges of the installed
configuration if you may read that and its credentials.

Exit codes: 0 clean or only advice, 1 a runner is broken or would be refused, or a volume is stranded,
2 nothing is known to be broken, but something could not be read, such as logs or a forge's records.`,
		Example: `  runnergate scan -A
  runnergate scan -n ci --config runnergate.yaml   # ask this file's forges
  runnergate scan -A -o json`,
		Args: cobra.NoArgs,
	}
	namespace := cmd.Flags().StringP("namespace", "n", "", "namespace to scan (default the context's)")
	all := cmd.Flags().BoolP("all-namespaces", "A", false, "scan every namespace")
	configFile := cmd.Flags().String("config", "", "configuration `file` (default the installed one)")
	ownNamespace := cmd.Flags().String("runnergate-namespace", "runnergate-system",
		"with --config, where runnergate keeps the scopes that it has learned")
	cleanup := cmd.Flags().Bool("cleanup", false, "add the clean-up list to refused runners whose scope is not known")
	kube, output := addKubeFlags(cmd), addOutputFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		live, err := kube.connectWith(cmd.Context(), *configFile)
		if err != nil {
			return err
		}
		setup, erase := &live.setup, func() {}
		scanner := scan.Scanner{API: live.api, SearchEverything: true, Cleanup: *cleanup}
		if setup.Config != nil {
			forges, err := setup.Connect(setup.Config.Forges)
			if err != nil {
				return err
			}
			scanner.Policy.Config, scanner.Policy.Forges, scanner.Policy.OutOfReach = setup.Config, forges, setup.OutOfReach
			store := &records.Store{ConfigMaps: live.api.CoreV1().ConfigMaps(cmp.Or(setup.Namespace, *ownNamespace))}
			scanner.Records = &records.Source{Forges: forges, Store: store}
		}
		if isTerminal(cmd.ErrOrStderr()) {
			scanner.Progress, erase = showProgress(cmd.ErrOrStderr())
		}
		selection := cluster.Selection{All: *all, Namespaces: []string{cmp.Or(*namespace, live.namespace)}}
		result, err := scanner.Take(cmd.Context(), selection)
		erase()
		if err != nil {
			return err
		}
		out := result.Report(selection)
		out.Notes, out.Incomplete = slices.Concat(setup.Problems, out.Notes), out.Incomplete || setup.Failed
		return output.print(cmd, out, true)
	}
	return cmd
}

// showProgress keeps the latest step on one line of a terminal until erase. A quick run shows nothing.
func showProgress(terminal io.Writer) (report func(step string), erase func()) {
	const quiet, refresh, eraseLine = time.Second, 100 * time.Millisecond, "\r\x1b[K"
	var latest atomic.Value
	latest.Store("connecting")
	done, erased := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(erased)
		for wait := quiet; ; wait = refresh {
			select {
			case <-time.After(wait):
				fmt.Fprint(terminal, eraseLine, latest.Load())
			case <-done:
				if wait != quiet {
					fmt.Fprint(terminal, eraseLine)
				}
				return
			}
		}
	}()
	return func(step string) { latest.Store(step) }, func() { close(done); <-erased }
}
