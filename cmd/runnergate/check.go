package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/internal/check"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/source/files"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check -f FILE|DIR|-",
		Short: "Give the webhook's verdicts on manifests, before they are merged",
		Long: `Reads manifests as kubectl does, and judges each object as if it were being created.
It writes nothing and never mints a token.

Exit codes: 0 clean or only advice, 1 something would be refused, 2 could not check.`,
		Example: `  runnergate check -f clusters/home/
  kustomize build apps/ci | runnergate check -f - -n ci
  runnergate check -f apps/ --config runnergate.yaml -o sarif > runnergate.sarif`,
	}
	names := cmd.Flags().StringArrayP("filename", "f", nil,
		"`file`, directory (with its subdirectories), or - for standard input; may be repeated")
	configFile := cmd.Flags().String("config", "", "configuration `file`, which adds the forge checks")
	namespace := cmd.Flags().StringP("namespace", "n", "",
		`namespace of objects that get none otherwise (default "default", or with --cluster the context's)`)
	useCluster := cmd.Flags().Bool("cluster", false, "also read claims and volumes from the cluster")
	kube, output := addKubeFlags(cmd), addOutputFlag(cmd, "text", "json", "sarif")
	cmd.RunE = func(cmd *cobra.Command, more []string) error {
		paths := append(*names, more...) // what a shell makes of -f *.yaml
		if len(paths) == 0 {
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
		r, err := withinMemory(func() (*report.Report, error) {
			return check.Run(cmd.Context(), files.Read(paths, cmd.InOrStdin(), cmp.Or(*namespace, usual)), p, api)
		})
		if err != nil {
			return err
		}
		return output.print(cmd, r, false)
	}
	return cmd
}
