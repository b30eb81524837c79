package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"runnergate.io/runnergate/internal/doctor"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the install, and say how to fix each fault",
		Long: `Finds runnergate in the cluster and checks its certificate, CA bundle and endpoints, a dry run
through the hooks, each forge and its credential, the namespace labels, and runners that no label
covers. It uses your own kubeconfig and changes nothing in the cluster.

Exit codes: 0 healthy or only advice, 1 a fault, 2 no fault found but something could not be checked.`,
		Example: `  runnergate doctor
  runnergate doctor --config runnergate.yaml                 # this file's forges, not the installed ones
  runnergate doctor --config runnergate.yaml --forges-only   # needs no cluster`,
		Args: cobra.NoArgs,
	}
	configFile := cmd.Flags().String("config", "", "configuration `file` to check (default the installed one)")
	forgesOnly := cmd.Flags().Bool("forges-only", false, "check only the forges of --config")
	kube := addKubeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		results, err := examine(cmd.Context(), kube, *configFile, *forgesOnly)
		if err != nil {
			return err
		}
		for i := range results {
			results[i].Fix = forSameCluster(cmd, results[i].Fix)
		}
		return cmp.Or(results.Print(cmd.OutOrStdout()), exitWith(results.ExitCode()))
	}
	return cmd
}

func examine(ctx context.Context, kube kubeFlags, configFile string, forgesOnly bool) (doctor.Report, error) {
	local, _, err := loadPolicy(configFile)
	switch {
	case err != nil:
		return nil, err
	case forgesOnly && local.Config == nil:
		return nil, errors.New("--forges-only needs --config")
	case forgesOnly:
		return doctor.Forges(ctx, local.Config), nil
	}
	cfg, err := kube.restConfig()
	if err != nil {
		return nil, err
	}
	d, err := doctor.New(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return d.Examine(ctx, local.Config), nil
}
