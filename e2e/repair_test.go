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

// createARC creates one of ARC's objects, as its controller would.
func (ns space) createARC(apiVersion, kind, name string, owner client.Object, spec string) client.Object {
	ns.t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(ns.t, yaml.Unmarshal([]byte(arcObject(apiVersion, kind, "", spec)), object))
	object.SetName(name)
	if owner != nil {
		object.SetOwnerReferences(ownedBy(owner))
	}
	ns.createAll(object)
	return object
}

func ownedBy(owner client.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())}
}

func (ns space) patchStatus(object, status string) {
	ns.t.Helper()
	require.NoError(ns.t, ns.kubectl("patch", object, "--subresource=status", "--type=merge", "-p", "status: "+status).Err)
}

// remaining lists the objects of a resource that are not being deleted.
func (ns space) remaining(resource string) (names []string) {
	listed := ns.get(resource, `range .items[*]}{.metadata.name} {.metadata.deletionTimestamp}{"\n"}{end`)
	for line := range strings.Lines(listed) {
		if fields := strings.Fields(line); len(fields) == 1 {
			names = append(names, fields[0])
		}
	}
	return names
}

func TestIncidentFailedRunners(t *testing.T) {
	const slots, spec = 3, "{githubConfigUrl: 'https://github.example.com/acme/widgets', minRunners: 3, maxRunners: 3}"
	ns := watchedStack(t).namespace(t, "github", unlabelled)
	set := ns.createARC(scaleSets, "EphemeralRunnerSet", "widgets",
		ns.createARC(scaleSets, "AutoscalingRunnerSet", "widgets", nil, spec), "{}")
	made := 0
	// arcScales stands in for ARC's controller, which counts a Failed runner like any other.
	arcScales := func() []string {
		for range slots - len(ns.remaining("ephemeralrunners")) {
			made++
			ns.createARC(scaleSets, "EphemeralRunner", fmt.Sprint("runner-", made), set, spec)
		}
		return ns.remaining("ephemeralrunners")
	}
	failed := arcScales()
	for _, name := range failed {
		ns.patchStatus("ephemeralrunner/"+name, "{phase: Failed, reason: TooManyPodFailures, message: "+logSecret+"}")
	}
	ns.patchStatus("ephemeralrunner/runner-3", "{jobId: build}")

	t.Log("Without runnergate, the failed runners keep every slot, and nothing says so.")
	ns.awaitScans(1)
	assert.Equal(t, failed, arcScales())
	assert.Empty(t, ns.get("events", ".items[*]"))

	t.Log("In audit mode they are reported, and left alone.")
	note := ns.watchedIn(audit).awaitEvent("widgets", "ephemeral-runner-failed")
	assert.Contains(t, note, "3 of 3 slots lost to Failed EphemeralRunners (reason: TooManyPodFailures)")
	assert.NotContains(t, note, logSecret)
	ns.awaitScans(2)
	assert.Equal(t, failed, arcScales())

	t.Log("In enforce mode the repair frees each slot. A Failed runner has no pod, even if it has a job's ID.")
	ns.watchedIn(enforce)
	eventually(t, func(c *assert.CollectT) {
		assert.Len(c, ns.watcherEvents(corev1.EventTypeNormal, "failed-ephemeral-runners: deleted EphemeralRunner"), 3)
	})
	assert.Equal(t, []string{"runner-4", "runner-5", "runner-6"}, arcScales())

	t.Log("While the cause remains, the repair backs off.")
	ns.patchStatus("ephemeralrunner/runner-4", "{phase: Failed, reason: TooManyPodFailures}")
	ns.awaitScans(2)
	assert.Contains(t, arcScales(), "runner-4")

	t.Log("A deprecated runner version is named as such.")
	ns.patchStatus("autoscalingrunnerset/widgets", "{phase: Outdated}")
	assert.Contains(t, ns.awaitEvent("widgets", "runner-version-deprecated"), "current runner image")
	assert.NotContains(t, ns.Replicas()[0].Log(), "not permitted", "the chart's rights are enough")
}

func TestRepairReplacesOnlyPodsThatANewPodWouldFix(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", unlabelled)
	runner := func(name string) template { return giteaRunner(name, "acme/widgets").mounting("data") }
	healing := func(name string) template { return runner(name).annotated("runnergate.io/state-file", "/data/.runner") }
	ns.createAll(claim("data"), healing("cured").deployment(), runner("no-token").deployment(),
		runner("no-preflight").deployment(),
		healing("outlived").deployment(), healing("at-work").deployment(), healing("bare").pod(), healing("job").job())
	for _, name := range []string{"cured", "no-preflight", "bare", "job"} {
		ns.setStatus(ns.pod(name), crashedWith(logUnregistered))
	}
	ns.setStatus(ns.pod("no-token"), crashedWith(logRejected))
	// Both have been running since before their repository was made.
	ns.setLog(ns.pod("outlived"), runningFor(24*time.Hour), logUnregistered)
	ns.setLog(ns.pod("at-work"), runningFor(24*time.Hour), "task 7 repo is acme/renamed")
	spared := []string{"bare", ns.pod("no-preflight").Name, ns.pod("job").Name, ns.pod("at-work").Name}
	replaced := []string{ns.pod("cured").Name, ns.pod("no-token").Name, ns.pod("outlived").Name}

	assert.Contains(t, ns.watchedIn(audit).awaitEvent("at-work", "identity-dead"), "re-created after it started")
	ns.awaitScans(1)
	assert.ElementsMatch(t, append(spared, replaced...), ns.remaining("pods"))

	ns.watchedIn(enforce)
	eventually(t, func(c *assert.CollectT) {
		var deleted []string
		for _, e := range ns.watcherEvents(corev1.EventTypeNormal, "stuck-runner-pods") {
			deleted = append(deleted, e.Related.Name)
		}
		assert.ElementsMatch(c, replaced, deleted)
	})
	ns.awaitGauge("identity-dead", "cured", 0)
	ns.awaitScans(1)
	assert.Subset(t, ns.remaining("pods"), spared)
	assert.Equal(t, "runnergate-preflight", ns.pod("cured").Spec.InitContainers[0].Name)
	assert.NotEmpty(t, ns.token(ns.pod("no-token")))
	assert.Equal(t, []string{"data"}, ns.remaining("pvc"))
}

func TestRepairReplacesALegacyARCPodWhoseTokenHasExpired(t *testing.T) {
	const spec = "{repository: acme/widgets}"
	ns := watchedStack(t).namespace(t, "github", unlabelled)
	deployment := ns.createARC(legacyARC, "RunnerDeployment", "widgets", nil, "{template: {spec: "+spec+"}}")
	set := ns.createARC(legacyARC, "RunnerReplicaSet", "widgets", deployment, "{template: {spec: "+spec+"}}")
	for name, status := range map[string]corev1.ContainerStatus{"late": crashedWith(""), "busy": runningFor(time.Second)} {
		pod := plainPod(name).labelled("actions-runner-controller/inject-registration-token", "true").
			annotated("actions-runner-controller/token-expires-at", time.Now().Add(-time.Hour).Format(time.RFC3339)).pod()
		pod.Spec.Containers[0] = corev1.Container{Name: "runner", Image: "summerwind/actions-runner"}
		pod.OwnerReferences = ownedBy(ns.createARC(legacyARC, "Runner", name, set, spec))
		ns.createAll(pod)
		ns.setStatus(pod, status)
	}
	assert.Len(t, ns.scanJSON().Runners, 1, "ARC's inner objects belong to the one that was applied")

	assert.Contains(t, ns.watchedIn(enforce).awaitEvent("widgets", "token-rejected"), "Pod late is not Ready")
	ns.awaitOneEvent(corev1.EventTypeNormal, "token-rejected")
	assert.Equal(t, []string{"busy"}, ns.remaining("pods"))
}
