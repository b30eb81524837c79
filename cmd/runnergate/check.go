package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/internal/check"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/source/kustomize"
	"runnergate.io/runnergate/internal/source/repository"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check -f FILE|DIR|-",
		Args:  cobra.ArbitraryArgs,
		Short: "Give the webhook's verdicts on manifests, before they are merged",
		Long: `Reads manifests, kustomizations, Helm charts and what Flux or Argo CD would deploy,
and judges each object as if it were being created. Charts need helm on PATH.
It changes no file, never mints a token, and downloads nothing without --pull.

Exit codes: 0 clean or only advice, 1 something would be refused, 2 could not check.`,
		Example: `  runnergate check -f .
  runnergate check -f . --pull --exclude archive
  kustomize build apps/ci | runnergate check -f - -n ci
  runnergate check -f apps/ --config runnergate.yaml -o sarif > runnergate.sarif`,
	}
	input := addInputFlags(cmd)
	configFile := cmd.Flags().String("config", "", "configuration `file`, which adds the forge checks")
	useCluster := cmd.Flags().Bool("cluster", false, "also read claims and volumes from the cluster")
	kube, output := addKubeFlags(cmd), addOutputFlag(cmd, "text", "json", "sarif")
	cmd.RunE = func(cmd *cobra.Command, more []string) error {
		input.Paths = append(input.Paths, more...) // what a shell makes of -f *.yaml
		if len(input.Paths) == 0 {
			return errors.New("nothing to check: pass -f FILE, -f DIR or -f -")
		}
		p, _, err := loadPolicy(*configFile)
		if err != nil {
			return err
		}
		var api *cluster.API
		usual := metav1.NamespaceDefault
		if *useCluster {
			if api, usual, err = kube.connect(); err != nil {
				return err
			}
		}
		input.NamespaceIsAssumed = input.Namespace == ""
		input.Stdin, input.Namespace = cmd.InOrStdin(), cmp.Or(input.Namespace, usual)
		r, err := withinMemory(cmd.Context(), func(ctx context.Context) (*report.Report, error) {
			set, err := repository.Read(ctx, *input)
			if err != nil {
				return nil, err
			}
			return check.Run(ctx, set, p, api)
		})
		if err != nil {
			return err
		}
		return output.print(cmd, r, false)
	}
	cmd.AddCommand(&cobra.Command{
		Use:    workerCommand,
		Hidden: true,
		RunE:   func(cmd *cobra.Command, _ []string) error { return kustomize.Serve(cmd.InOrStdin(), cmd.OutOrStdout()) },
	})
	return cmd
}

// workerCommand is what check runs itself as, to build kustomizations in a process that it can stop.
const workerCommand = "kustomize-worker"

func addInputFlags(cmd *cobra.Command) *repository.Options {
	self, _ := os.Executable() // without it, a build reports that it could not start
	input, flags := &repository.Options{Worker: []string{self, cmd.Name(), workerCommand}}, cmd.Flags()
	flags.StringArrayVarP(&input.Paths, "filename", "f", nil,
		"`file`, directory (with its subdirectories), or - for standard input; may be repeated")
	flags.StringVarP(&input.Namespace, "namespace", "n", "",
		`namespace of objects that get none otherwise (default "default", or with --cluster the context's)`)
	flags.StringArrayVar(&input.Exclude, "exclude", nil, "`glob` of files and directories to leave out; may be repeated")
	flags.StringArrayVar(&input.Values, "values", nil, "values `file` for charts that no release deploys; may be repeated")
	flags.BoolVar(&input.Pull, "pull", false, "download the charts and remote bases that the input names")
	return input
}
