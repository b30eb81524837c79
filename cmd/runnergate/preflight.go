package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"runnergate.io/runnergate/internal/preflight"
)

func newPreflightCommand() *cobra.Command {
	var options preflight.Options
	cmd := &cobra.Command{
		Use:   "preflight --state-file PATH --forge-url URL [--forge-url ALIAS]...",
		Short: "Set aside a runner's state file if its forge has forgotten the runner",
		Long: `Preflight runs as the first init container of a Gitea or Forgejo runner. It renames
a state file that the forge calls unregistered, so that the runner registers again.
It deletes nothing, and always exits 0, so that it never keeps a pod from starting.

RUNNERGATE_FORGE_CA may hold the PEM certificate of a private CA.`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return reportAndSucceed(cmd, fmt.Errorf("unexpected argument %q", args[0]))
			}
			options.CA = os.Getenv("RUNNERGATE_FORGE_CA")
			outcome, err := preflight.Run(cmd.Context(), options)
			if err != nil {
				return reportAndSucceed(cmd, err)
			}
			cmd.PrintErrln("preflight:", outcome)
			return nil
		},
	}
	cmd.Flags().StringVar(&options.StateFile, "state-file", "", "the runner's .runner file")
	cmd.Flags().StringArrayVar(&options.ForgeURLs, "forge-url", nil, "the forge's URL or an alias; no other is called")
	cmd.SetFlagErrorFunc(reportAndSucceed)
	return cmd
}

// reportAndSucceed keeps a problem from stopping the pod.
func reportAndSucceed(cmd *cobra.Command, problem error) error {
	cmd.PrintErrln("preflight: nothing was changed:", problem)
	return nil
}
