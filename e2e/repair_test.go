package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// liveARC creates one of ARC's objects, as its controller would.
func (ns space) liveARC(apiVersion, kind, name string, owner client.Object, spec string) client.Object {
	ns.t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(ns.t, yaml.Unmarshal([]byte(arcObject(apiVersion, kind, "", spec)), object))
	object.SetName(name)
	if owner != nil {
		object.SetOwnerReferences(liveOwner(owner))
	}
	ns.liveCreate(object)
	return object
}

func liveOwner(owner client.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())}
}

func (ns space) liveStatus(object, status string) {
	ns.t.Helper()
	require.NoError(ns.t, ns.kubectl("patch", object, "--subresource=status", "--type=merge", "-p", "status: "+status).Err)
}

// liveNames lists the objects of a resource that are not being deleted.
func (ns space) liveNames(resource string) (names []string) {
	for line := range strings.Lines(ns.get(resource, `range .items[*]}{.metadata.name} {.metadata.deletionTimestamp}{"\n"}{end`)) {
		if fields := strings.Fields(line); len(fields) == 1 {
			names = append(names, fields[0])
		}
	}
	return names
}

func TestIncidentFailedRunners(t *testing.T) {
	const slots, spec = 3, "{githubConfigUrl: 'https://github.example.com/acme/widgets', minRunners: 3, maxRunners: 3}"
	ns := watchedStack(t).namespace(t, "github", unlabelled)
	set := ns.liveARC(scaleSets, "EphemeralRunnerSet", "widgets", ns.liveARC(scaleSets, "AutoscalingRunnerSet", "widgets", nil, spec), "{}")
	made := 0
	// arcScales stands in for ARC's controller, which counts a Failed runner like any other.
	arcScales := func() []string {
		for range slots - len(ns.liveNames("ephemeralrunners")) {
			made++
			ns.liveARC(scaleSets, "EphemeralRunner", fmt.Sprint("runner-", made), set, spec)
		}
		return ns.liveNames("ephemeralrunners")
	}
	failed := arcScales()
	for _, name := range failed {
		ns.liveStatus("ephemeralrunner/"+name, "{phase: Failed, reason: TooManyPodFailures, message: "+kubeletSecret+"}")
	}
	ns.liveStatus("ephemeralrunner/runner-3", "{jobId: build}")

	t.Log("Without runnergate, the failed runners keep every slot, and nothing says so.")
	ns.watchedPasses(1)
	assert.Equal(t, failed, arcScales())
	assert.Empty(t, ns.get("events", ".items[*]"))

	t.Log("In audit mode they are reported, and left alone.")
	note := ns.watchedIn(audit).awaitEvent("widgets", "ephemeral-runner-failed")
	assert.Contains(t, note, "3 of 3 slots lost to Failed EphemeralRunners (reason: TooManyPodFailures)")
	assert.NotContains(t, note, kubeletSecret)
	ns.watchedPasses(2)
	assert.Equal(t, failed, arcScales())

	t.Log("In enforce mode the repair frees each slot that holds no job.")
	ns.watchedIn(enforce)
	eventually(t, func(c *assert.CollectT) {
		assert.Len(c, ns.watchedEvents(corev1.EventTypeNormal, "failed-ephemeral-runners: deleted EphemeralRunner"), 2)
	})
	assert.Equal(t, []string{"runner-3", "runner-4", "runner-5"}, arcScales())

	t.Log("While the cause remains, the repair backs off.")
	ns.liveStatus("ephemeralrunner/runner-4", "{phase: Failed, reason: TooManyPodFailures}")
	ns.watchedPasses(2)
	assert.Contains(t, arcScales(), "runner-4")

	t.Log("A deprecated runner version is named as such.")
	ns.liveStatus("autoscalingrunnerset/widgets", "{phase: Outdated}")
	assert.Contains(t, ns.awaitEvent("widgets", "runner-version-deprecated"), "current runner image")
	assert.NotContains(t, ns.Replicas()[0].Log(), "not permitted", "the chart's rights are enough")
}

func TestRepairReplacesOnlyPodsThatANewOneWouldCure(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", unlabelled)
	runner := func(name string) template { return giteaRunner(name, "acme/widgets").liveMounts("data") }
	healing := func(name string) template { return runner(name).annotated("runnergate.io/state-file", "/data/.runner") }
	ns.liveCreate(claim("data"), healing("cured").deployment(), runner("no-token").deployment(), runner("no-preflight").deployment(),
		healing("outlived").deployment(), healing("at-work").deployment(), healing("bare").pod(), healing("job").job())
	for _, name := range []string{"cured", "no-preflight", "bare", "job"} {
		ns.kubeletReports(ns.pod(name), kubeletCrashed(kubeletUnregistered))
	}
	ns.kubeletReports(ns.pod("no-token"), kubeletCrashed(kubeletRejected))
	// Both have been running since before their repository was made.
	ns.kubeletLogs(ns.pod("outlived"), kubeletRunning(24*time.Hour), kubeletUnregistered)
	ns.kubeletLogs(ns.pod("at-work"), kubeletRunning(24*time.Hour), "task 7 repo is acme/renamed")
	spared := []string{"bare", ns.pod("no-preflight").Name, ns.pod("job").Name, ns.pod("at-work").Name}
	replaced := []string{ns.pod("cured").Name, ns.pod("no-token").Name, ns.pod("outlived").Name}

	assert.Contains(t, ns.watchedIn(audit).awaitEvent("at-work", "identity-dead"), "re-created after it started")
	ns.watchedPasses(1)
	assert.ElementsMatch(t, append(spared, replaced...), ns.liveNames("pods"))

	ns.watchedIn(enforce)
	eventually(t, func(c *assert.CollectT) {
		var deleted []string
		for _, e := range ns.watchedEvents(corev1.EventTypeNormal, "stuck-runner-pods") {
			deleted = append(deleted, e.Related.Name)
		}
		assert.ElementsMatch(c, replaced, deleted)
	})
	ns.watchedGauge("identity-dead", "cured", 0)
	ns.watchedPasses(1)
	assert.Subset(t, ns.liveNames("pods"), spared)
	assert.Equal(t, "runnergate-preflight", ns.pod("cured").Spec.InitContainers[0].Name)
	assert.NotEmpty(t, ns.token(ns.pod("no-token")))
	assert.Equal(t, []string{"data"}, ns.liveNames("pvc"))
}

func TestRepairReplacesALegacyARCPodWhoseTokenHasExpired(t *testing.T) {
	const spec = "{repository: acme/widgets}"
	ns := watchedStack(t).namespace(t, "github", unlabelled)
	deployment := ns.liveARC(legacyARC, "RunnerDeployment", "widgets", nil, "{template: {spec: "+spec+"}}")
	set := ns.liveARC(legacyARC, "RunnerReplicaSet", "widgets", deployment, "{template: {spec: "+spec+"}}")
	for name, status := range map[string]corev1.ContainerStatus{"late": kubeletCrashed(""), "busy": kubeletRunning(time.Second)} {
		pod := plainPod(name).labelled("actions-runner-controller/inject-registration-token", "true").
			annotated("actions-runner-controller/token-expires-at", time.Now().Add(-time.Hour).Format(time.RFC3339)).pod()
		pod.Spec.Containers[0] = corev1.Container{Name: "runner", Image: "summerwind/actions-runner"}
		pod.OwnerReferences = liveOwner(ns.liveARC(legacyARC, "Runner", name, set, spec))
		ns.liveCreate(pod)
		ns.kubeletReports(pod, status)
	}
	assert.Len(t, ns.scanJSON().Runners, 1, "ARC's inner objects belong to the one that was applied")

	assert.Contains(t, ns.watchedIn(enforce).awaitEvent("widgets", "token-rejected"), "Pod late is not Ready")
	ns.watchedOnce(corev1.EventTypeNormal, "token-rejected")
	assert.Equal(t, []string{"busy"}, ns.liveNames("pods"))
}
