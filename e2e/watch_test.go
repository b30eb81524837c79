package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/e2e/sandbox"
)

// awaitOneEvent expects one Event, which was not repeated as a series either.
func (ns space) awaitOneEvent(eventType, rule string) {
	ns.t.Helper()
	eventually(ns.t, func(c *assert.CollectT) { assert.NotEmpty(c, ns.watcherEvents(eventType, rule)) })
	events := ns.watcherEvents(eventType, rule)
	require.Len(ns.t, events, 1)
	assert.Nil(ns.t, events[0].Series)
}

// The Forgejo fake is this test's own, to break.
func TestWatcherReportsOnceThroughAnOutage(t *testing.T) {
	ns := watchedStack(t).namespace(t, "forgejo", unlabelled)
	checked := func(name, scope string) template {
		return scanRunner(name, scope).annotated("runnergate.io/token-env", "none")
	}
	ns.createAll(checked("orphan", "acme/gone").deployment(), checked("healthy", "acme/widgets").deployment(),
		checked("deleted", "acme/gone").pod())
	ns.watchedIn(enforce).awaitGauge("scope-missing", "deleted", 1)

	t.Log("The gauge of a deleted object goes.")
	require.NoError(t, ns.kubectl("delete", "pod", "deleted").Err)
	ns.awaitGauge("scope-missing", "deleted", 0)
	page, err := ns.Replicas()[0].Metrics(t.Context())
	require.NoError(t, err)
	assert.NotContains(t, page, `name="deleted"`)
	ns.awaitOneEvent(corev1.EventTypeNormal, "scope-missing")

	t.Log("The other finding lasts 50 passes, each of which asks for its scope once.")
	for passes := range 51 {
		eventually(t, func(c *assert.CollectT) { assert.Greater(c, ns.Forgejo.Calls("acme/gone"), passes) })
	}

	t.Log("An outage neither begins a finding nor ends one.")
	ns.Forgejo.Intercept(serviceUnavailable)
	time.Sleep(forgeCacheTime)
	ns.awaitScans(2)
	ns.awaitGauge("scope-missing", "orphan", 1)
	ns.Forgejo.Intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) { fake.ServeHTTP(w, r) })
	ns.awaitScans(2)
	ns.awaitOneEvent(corev1.EventTypeNormal, "")

	require.NoError(t, ns.Forgejo.CreateRepo("acme/gone"))
	ns.awaitGauge("scope-missing", "orphan", 0)
	eventually(t, func(c *assert.CollectT) { assert.Len(c, ns.watcherEvents(corev1.EventTypeNormal, "scope-missing"), 2) })
	var warned []string
	for _, e := range ns.watcherEvents(corev1.EventTypeWarning, "") {
		warned = append(warned, e.Reason+" "+e.InvolvedObject.Name)
		assert.Nil(t, e.Series)
	}
	assert.ElementsMatch(t, []string{"ScopeMissing orphan", "ScopeMissing deleted"}, warned)
}

func TestWatcherNamesACrashAndQuotesNoLog(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", enforce)
	github := plainPod("old")
	github.Spec.Containers[0] = corev1.Container{Name: "runner", Image: "myoung34/github-runner"}
	ns.createAll(github.deployment())
	for _, name := range []string{"dead", "rejected", "unreadable", "oom"} {
		ns.createAll(giteaRunner(name, "@instance").deployment())
	}
	dead, exitedZero := ns.pod("dead"), crashedWith("")
	ns.watchedIn(audit).awaitScans(1)
	exitedZero.LastTerminationState.Terminated.ExitCode = 0
	ns.setLog(dead, crashedWith(""), logUnregistered)
	ns.setLog(ns.pod("old"), exitedZero, logDeprecated)
	ns.setLog(ns.pod("oom"), crashedWith(""), logRejected+"\nRunner registered successfully.")
	ns.setLog(ns.pod("unreadable"), runningFor(0), "")
	ns.setStatus(ns.pod("unreadable"), crashedWith(""))
	ns.setStatus(ns.pod("rejected"), crashedWith(logRejected))

	report, text := ns.scanJSON("--config", ns.ConfigFile), ns.scanText()
	assert.Contains(t, report.Stderr, "Could not see: the logs of runners")
	for rule, name := range map[string]string{
		"identity-dead": "dead", "token-rejected": "rejected", "runner-version-deprecated": "old",
	} {
		assert.Len(t, report.about(rule), 1, rule)
		assert.Contains(t, report.about(rule), name)
		ns.awaitEvent(name, rule+": ")
	}
	metrics, err := ns.Replicas()[0].Metrics(t.Context())
	require.NoError(t, err)
	for where, said := range map[string]string{
		"report": report.Stdout + report.Stderr + text.Stdout + text.Stderr, "Events": ns.get("events", ".items"),
		"metrics": metrics, "log": ns.Replicas()[0].Log(),
	} {
		assert.Contains(t, said, "identity-dead", where)
		for _, secret := range []string{logSecret, "rpc error", ns.token(dead), ns.Gitea.Token} {
			assert.NotContains(t, said, secret, where)
		}
	}

	t.Log("The finding lasts through each turn of the crash loop, and while the runner cannot reach its forge.")
	ns.setLog(dead, restartedAgo(0), "Starting runner daemon")
	ns.awaitScans(1)
	ns.setLog(dead, crashedWith(""), "Killed")
	ns.awaitScans(1)
	ns.setLog(dead, restartedAgo(time.Hour), `failed to fetch task error="unavailable: connection refused"`)
	ns.awaitScans(1)
	assert.Empty(t, ns.watcherEvents(corev1.EventTypeNormal, "identity-dead"))
	ns.setLog(dead, restartedAgo(2*time.Minute), "")
	ns.awaitOneEvent(corev1.EventTypeNormal, "identity-dead")
	ns.awaitOneEvent(corev1.EventTypeWarning, "identity-dead")
}

func TestScanFindsGiteaRunnersThatFailAndStayReady(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", unlabelled)
	for name, log := range map[string]string{
		"deleted":   logUnregistered,
		"retrying":  logRejected + "\nWaiting to retry ...",
		"recovered": sandbox.OldLogPrefix + logUnregistered,
	} {
		ns.createAll(giteaRunner(name, "acme/widgets").pod())
		ns.setLog(ns.pod(name), runningFor(time.Hour), log)
	}
	report := ns.scanJSON(ns.asTenant())
	assert.Len(t, report.Findings, 2)
	assert.Contains(t, report.about("identity-dead"), "deleted")
	assert.Contains(t, report.about("token-rejected"), "retrying")
}

func TestWatcherReportsAPodThatWaitsForItsToken(t *testing.T) {
	ns := watchedStack(t).namespace(t, "github", enforce).watchedIn(enforce)
	require.NoError(t, ns.GitHub.CreateRepo("acme/refused"))
	ns.GitHub.Intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		if strings.HasSuffix(r.URL.Path, "acme/refused/actions/runners/registration-token") {
			http.Error(w, logSecret, http.StatusForbidden)
		} else {
			fake.ServeHTTP(w, r)
		}
	})
	ns.createAll(scanRunner("runner", "acme/refused").deployment())
	ns.setStatus(ns.pod("runner"), waitingWith("CreateContainerConfigError"))
	ns.awaitGauge("token-unavailable", "runner", 1)
	ns.awaitOneEvent(corev1.EventTypeWarning, "token-unavailable")
	assert.Contains(t, ns.watcherEvents(corev1.EventTypeWarning, "token-unavailable")[0].Message, "403")
	assert.Contains(t, ns.scanJSON().about("token-unavailable")["runner"].Message, "is waiting for its token")

	ns.GitHub.Intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) { fake.ServeHTTP(w, r) })
	ns.awaitOneEvent(corev1.EventTypeNormal, "token-unavailable")
	assert.True(t, ns.GitHub.Accepts(ns.token(ns.pod("runner"))))
	assert.NotContains(t, ns.get("events", ".items"), logSecret)
}

func TestWatcherReportsAStalledRollout(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", unlabelled)
	deployment := giteaRunner("runner", "acme/widgets").mounting("data").deployment()
	deployment.Labels, deployment.Spec.ProgressDeadlineSeconds = map[string]string{
		"kustomize.toolkit.fluxcd.io/name": "ci",
	}, new(int32(2))
	ns.createAll(claim("data"), deployment)
	old := ns.pod("runner")
	ns.setStatus(old, runningFor(0))
	require.NoError(t, ns.kubectl("rollout", "restart", "deployment/runner").Err)
	eventually(t, func(c *assert.CollectT) {
		assert.Len(c, strings.Fields(ns.get("pods", ".items[*].metadata.name")), 2)
		assert.Contains(c, ns.get("deployment/runner", ".status.conditions[*].reason"), "ProgressDeadlineExceeded")
	})

	note := ns.watchedIn(audit).awaitEvent("runner", "rollout-stalled")
	assert.Contains(t, note,
		"waits for the old pod's volume, as claim data is ReadWriteOnce (managed by Flux Kustomization ci)")
	ns.paste(note, "To free it now")
	eventually(t, func(c *assert.CollectT) { assert.NotContains(c, ns.get("pods", ".items[*].metadata.name"), old.Name) })
	ns.setStatus(ns.pod("runner"), runningFor(0))
	ns.awaitGauge("rollout-stalled", "runner", 0)
}

func TestWatcherReportsStrandedVolumes(t *testing.T) {
	s := watchedStack(t)
	ns, removed, other := s.namespace(t, "ci", unlabelled), s.namespace(t, "ci", unlabelled), s.namespace(t, "ci",
		unlabelled)
	stuck := ns.strand("stuck", corev1.PersistentVolumeReclaimDelete)
	withoutNamespace, foreign := removed.strand("data", corev1.PersistentVolumeReclaimRetain), other.strand("data",
		corev1.PersistentVolumeReclaimRetain)
	ns.createAll(claim("stuck"), claim("leaving"))
	leaving := ns.provision("leaving", corev1.PersistentVolumeReclaimDelete)
	require.NoError(t, ns.kubectl("delete", "pvc/leaving", "namespace/"+removed.name).Err)
	uid := types.UID(ns.get("pv/"+stuck, ".metadata.uid"))
	for i, message := range []string{"node-2 is gone", "an earlier failure"} {
		require.NoError(t, s.Client.Create(t.Context(), &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint(stuck, ".", i)},
			InvolvedObject: corev1.ObjectReference{Kind: "PersistentVolume", Name: stuck, UID: uid},
			Reason:         "VolumeFailedDelete", Message: message,
			LastTimestamp: metav1.NewTime(time.Now().Add(-time.Duration(i) * time.Minute)),
		}))
	}

	found := ns.scanJSON().about("volume-stranded")
	assert.Len(t, found, 1)
	assert.Equal(t, fmt.Sprintf(`volume %s (1Gi, policy Delete, Released for 70d) has outlived claim %s/stuck, `+
		`and a new claim of that name has superseded it; last deletion error: "node-2 is gone"`,
		stuck, ns.name), found[stuck].Message)

	ns.watchedIn(enforce)
	clusterWide := space{stack: s, t: t, name: "default"}
	assert.Contains(t, clusterWide.awaitEvent(withoutNamespace, "volume-stranded"), "whose namespace is gone")
	note := clusterWide.awaitEvent(stuck, "volume-stranded")
	gauge := func(name string) int {
		return int(s.metric(t, "runnergate_finding", sandbox.Labels{"kind": "PersistentVolume", "name": name}))
	}
	assert.Zero(t, gauge(leaving), "it is still being deleted")
	assert.Zero(t, gauge(foreign), "its namespace has no label")

	ns.paste(note, "Discard")
	ns.paste(ns.scanJSON("-A").about("volume-stranded")[withoutNamespace].Remedy, "Abandon")
	eventually(t, func(c *assert.CollectT) { assert.Zero(c, gauge(stuck)+gauge(withoutNamespace)) })
}
