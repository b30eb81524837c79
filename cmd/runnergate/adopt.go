package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"runnergate.io/runnergate/internal/adopt"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/source/installed"
)

func newAdoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt",
		Short: "Write the chart's values and a patch for each runner, and say whether it is safe to enforce",
		Long: `Finds each runner's scope from the forge's records, tries the credential on every scope, and writes
DIR/values.yaml and DIR/patches/*.yaml. It uses your own kubeconfig, needs no install, and changes nothing
in the cluster. Run it again after the install, with no forge flags, before you leave audit mode.

Exit codes: 0 safe to enforce, 1 something blocks that, 2 could not check.`,
		Example: `  runnergate adopt -A --forge-url https://forge.example.com --token-file token --out adopt
  runnergate adopt -A --out adopt   # with the installed configuration`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	namespace := flags.StringP("namespace", "n", "", "namespace to read (default the context's)")
	all := flags.BoolP("all-namespaces", "A", false, "read every namespace")
	configFile := flags.String("config", "", "configuration `file` (default the installed one)")
	forgeURL := flags.String("forge-url", "", "the forge's front page, in place of a configuration")
	tokenFile := flags.String("token-file", "", "`file` with the credential for --forge-url")
	out := flags.String("out", "", "`directory` to write to")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.MarkFlagsRequiredTogether("forge-url", "token-file")
	cmd.MarkFlagsMutuallyExclusive("forge-url", "config")
	kube := addKubeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		live, err := connectForAdopt(cmd.Context(), kube, *configFile, *forgeURL, *tokenFile)
		if err != nil {
			return err
		}
		adopter := adopt.Adopter{API: live.api, Reader: live.reader, Setup: live.setup, WritesGrants: *forgeURL != ""}
		selection := cluster.Selection{All: *all, Namespaces: []string{cmp.Or(*namespace, live.namespace)}}
		plan, err := adopter.Plan(cmd.Context(), selection)
		if err != nil {
			return err
		}
		if err := plan.Write(*out); err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), forSameCluster(cmd, plan.Text()))
		return cmp.Or(err, exitWith(plan.ExitCode()))
	}
	return cmd
}

func connectForAdopt(ctx context.Context, kube kubeFlags, configFile, url, tokenFile string) (*liveCluster, error) {
	if url == "" {
		live, err := kube.connectWith(ctx, configFile)
		if err == nil && live.setup.Config == nil {
			err = errors.New(strings.Join(append(live.setup.Problems,
				"no installed configuration was found: pass --forge-url and --token-file, or --config"), "\n"))
		}
		return live, err
	}
	live, err := kube.connectLive()
	if err != nil {
		return nil, err
	}
	cfg, err := adopt.Discover(ctx, url, tokenFile)
	if err != nil {
		return nil, err
	}
	live.setup = installed.Local(cfg)
	return live, nil
}
