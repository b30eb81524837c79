package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"runnergate.io/runnergate/internal/scan"
)

func newScanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Report what is wrong with the runners in a cluster",
		Long: `Lists the runners in a live cluster, and each finding with its remedy. It only reads, with
your own kubeconfig, and needs no install, label or configuration.

Exit codes: 0 clean or only advice, 1 something is broken, 2 could not check.`,
		Example: `  runnergate scan -A
  runnergate scan -n ci --config runnergate.yaml   # also ask the forges
  runnergate scan -A -o json`,
		Args: cobra.NoArgs,
	}
	namespace := cmd.Flags().StringP("namespace", "n", "", "namespace to scan (default the context's)")
	all := cmd.Flags().BoolP("all-namespaces", "A", false, "scan every namespace")
	configFile := cmd.Flags().String("config", "", "configuration `file`, which adds the forge checks")
	kube, output := addKubeFlags(cmd), addOutputFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, _, err := loadPolicy(*configFile)
		if err != nil {
			return err
		}
		api, usual, err := kube.connect()
		if err != nil {
			return err
		}
		line := &progressLine{out: cmd.ErrOrStderr(), next: time.Now().Add(time.Second)}
		scanner := scan.Scanner{API: api, Policy: p}
		if isTerminal(line.out) {
			scanner.Progress = line.show
		}
		selection := scan.Selection{All: *all, Namespaces: []string{cmp.Or(*namespace, usual)}}
		result, err := scanner.Take(cmd.Context(), selection)
		line.erase()
		if err != nil {
			return err
		}
		return output.print(cmd, result.Report(selection, p.Config != nil), true)
	}
	return cmd
}

// progressLine rewrites one line of a terminal, and stays silent for a quick run.
type progressLine struct {
	out   io.Writer
	next  time.Time
	shown bool
}

const eraseLine = "\r\x1b[K"

func (p *progressLine) show(step string) {
	if now := time.Now(); now.After(p.next) {
		fmt.Fprint(p.out, eraseLine+step)
		p.next, p.shown = now.Add(100*time.Millisecond), true
	}
}

func (p *progressLine) erase() {
	if p.shown {
		fmt.Fprint(p.out, eraseLine)
	}
}
