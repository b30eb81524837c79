package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/e2e/chart"
	"runnergate.io/runnergate/e2e/sandbox"
)

const openReport = "reports.openreports.io/runnergate"

// awaitResults waits until the namespace's Report has these results, keyed by "object rule".
func (ns space) awaitResults(want map[string]openreports.Result) (report openreports.Report) {
	ns.t.Helper()
	eventually(ns.t, func(c *assert.CollectT) {
		stored := ns.kubectl("get", openReport, "-o=json")
		require.NoError(c, stored.Err)
		report = openreports.Report{}
		require.NoError(c, json.Unmarshal([]byte(stored.Stdout), &report))
		got := map[string]openreports.Result{}
		for _, result := range report.Results {
			got[result.Subjects[0].Name+" "+result.Rule] = result.Result
		}
		assert.Subset(c, got, want)
	})
	return report
}

// reportWrites counts the requests that could have changed a Report, including those that changed nothing.
func (s stack) reportWrites(t *testing.T) float64 {
	t.Helper()
	page := s.Kubectl(t.Context(), "", "get", "--raw=/metrics")
	require.NoError(t, page.Err)
	writes, err := sandbox.Sum(page.Stdout, "apiserver_request_total",
		sandbox.Labels{"group": "openreports.io", "verb": "APPLY"})
	require.NoError(t, err)
	return writes
}

func TestEachLabelledNamespaceHasAReportThatIsWrittenOnlyOnChange(t *testing.T) {
	t.Parallel()
	manifest, err := chart.Render("watch: {interval: 1s}")
	require.NoError(t, err)
	s := start(t, sandbox.Options{Manifest: manifest})
	ns, other := s.namespace(t, "ci", audit), s.namespace(t, "ci", unlabelled)
	careless := giteaRunner("careless", "acme/widgets").annotated(ignoreKey, "shared-state")
	careless = careless.withEnv(corev1.EnvVar{Name: "GITEA_RUNNER_REGISTRATION_TOKEN", Value: strings.Repeat("a1", 20)})
	volume := ns.volumeOf("data", "gone") // its finding has an age in seconds
	ns.createAll(giteaRunner("orphan", "acme/gone").deployment(), careless.deployment())
	require.NoError(t, ns.Client.Create(t.Context(), volume))
	ns.awaitGauge("scope-missing", "orphan", 1)
	assert.InDelta(t, 1, ns.metric(t, "runnergate_finding", sandbox.Labels{"rule": "scope-missing", "action": "deny"}), 0)
	ns.awaitOneEvent(corev1.EventTypeWarning, "scope-missing: A new object like this would be refused")

	stuck := s.namespace(t, "ci", audit) // its finalizer keeps it Terminating, so that it takes no Report
	require.NoError(t, stuck.kubectl("patch", "namespace", stuck.name, "--type=merge",
		"-p", `{"metadata": {"finalizers": ["example.com/held"]}}`).Err)
	require.NoError(t, stuck.kubectl("delete", "namespace", stuck.name, "--wait=false").Err)

	require.NoError(t, sandbox.InstallOpenReports(t.Context(), s.ControlPlane))
	results := map[string]openreports.Result{
		"orphan scope-missing": "fail", volume.Name + " volume-stranded": "fail",
		"careless scope-missing": "pass", "careless token-literal": "warn", "careless shared-state": "skip",
	}
	report := ns.awaitResults(results)
	sum := report.Summary
	assert.Len(t, report.Results, sum.Pass+sum.Fail+sum.Warn+sum.Error+sum.Skip)
	require.ErrorContains(t, other.kubectl("get", openReport).Err, "NotFound")

	ns.awaitScans(1)
	writes := s.reportWrites(t)
	require.Positive(t, writes)
	ns.awaitScans(3)
	require.NoError(t, s.Roll(t.Context()))
	ns.awaitScans(2)
	assert.InDelta(t, writes, s.reportWrites(t), 0, "neither time nor a new leader is a change")

	require.NoError(t, ns.kubectl("patch", openReport, "--type=merge", "-p", `{"results": []}`).Err)
	ns.awaitResults(results)
	require.NoError(t, ns.kubectl("delete", openReport, "--wait=false").Err)
	ns.awaitResults(results)
	require.NoError(t, s.Gitea.CreateRepo("acme/gone"))
	ns.awaitResults(map[string]openreports.Result{"orphan scope-missing": "pass"})
	s.Gitea.Stop()
	ns.awaitResults(map[string]openreports.Result{"orphan scope-missing": "error"})

	canApply := func(name string) string {
		return strings.TrimSpace(ns.kubectl("--kubeconfig="+s.ServerKubeconfig, "auth", "can-i", "patch", name).Stdout)
	}
	assert.Equal(t, "yes", canApply(openReport))
	assert.Equal(t, "no", canApply("reports.openreports.io/kyverno"))

	require.NoError(t, ns.kubectl("label", "namespace", ns.name, "runnergate.io/mode-").Err)
	eventually(t, func(c *assert.CollectT) { assert.ErrorContains(c, ns.kubectl("get", openReport).Err, "NotFound") })
	assert.NotContains(t, s.Replicas()[0].Log(), "OpenReports")
}
