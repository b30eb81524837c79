package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
)

func withFlags(t *testing.T, cmd *cobra.Command, flags ...string) *cobra.Command {
	require.NoError(t, cmd.ParseFlags(flags))
	return cmd
}

func TestEveryFormatNamesTheClusterThatWasRead(t *testing.T) {
	for _, format := range []string{"text", "json", "sarif"} {
		r := report.New()
		r.Add(policy.Evaluation{
			Subject: &facts.Subject{Workload: &runner.Workload{Object: &object.Object{}}},
			Results: []rule.Result{{Findings: []rule.Finding{{Remedy: "Discard it.\n  kubectl delete pv old"}}}},
		}, nil)
		var out strings.Builder
		cmd := withFlags(t, newCheckCommand(), "--cluster", "--context=staging")
		cmd.SetOut(&out)
		require.NoError(t, (&outputFlag{format: format}).print(cmd, r, false))
		assert.Contains(t, out.String(), "kubectl --context=staging delete pv old", format)
	}
}

func TestEveryFlagThatChoosesTheClusterIsPassedOn(t *testing.T) {
	dir, err := os.Getwd()
	require.NoError(t, err)
	cmd := withFlags(t, newScanCommand(), "--kubeconfig=k", "--cluster=c", "--server=s", "--user=u", "--token=secret")
	kubeconfig := phrase.Exact(filepath.Join(dir, "k"))
	assert.Equal(t, "kubectl --kubeconfig="+kubeconfig+" --cluster=c --server=s --user=u get pv",
		forSameCluster(cmd, "kubectl get pv"))
}

func TestPrintedCommandsNameTheClusterThatWasRead(t *testing.T) {
	const marked = `Run kubectl now.
  kubectl@ -n ci delete pvc data
  kubectl@ -n ci patch pod p --patch-file 'to run kubectl get pv'
  helm# install runnergate
  runnergate@ doctor
kubectl@ label namespace ci a=b
List them with: kubectl@ get pv
from the pod: kubectl@ -n gate exec deployment/gate -- /runnergate doctor
Get the clean-up list with: runnergate@ scan -n ci --cleanup
If this lasts, run runnergate@ doctor.
blocker: runnergate is not installed
  runnergate.io/scope: acme`
	text := strings.NewReplacer("@", "", "#", "").Replace(marked)
	assert.Equal(t, text, forSameCluster(newAdoptCommand(), text))
	assert.Equal(t, strings.NewReplacer("@", " --context='a $b'", "#", " --kube-context='a $b'").Replace(marked),
		forSameCluster(withFlags(t, newAdoptCommand(), "--context", "a $b"), text))

	command, _, err := newRootCommand("runnergate").Find([]string{"--context=staging", "doctor"})
	require.NoError(t, err)
	assert.Equal(t, "doctor", command.Name(), "the flag may come before the command")
}
