//go:build node

package node_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The incident was on a ReadWriteOnce volume and two nodes. On one node,
// ReadWriteOncePod makes the new pod wait for the old one in the same way.
func TestIncidentStalledRollout(t *testing.T) {
	t.Parallel()
	n := newNamespace(t, "stalled-rollout")
	repo := newRepository(n, gitea)
	n.provideVolume()
	runner := repo.runner("Deployment")
	runner.Token, runner.ProgressDeadline = repo.registrationToken(), 15
	require.NoError(t, n.apply("gitea-runner.yaml", runner).Err)
	old := n.awaitLog(registered)

	t.Log("Without runnergate, the new pod waits forever for the old pod's volume.")
	n.must("rollout", "restart", "deployment/runner")
	eventually(t, "the rollout to stall", func(c *assert.CollectT) {
		assert.True(c, slices.ContainsFunc(n.pods(c), waitsForTheVolume), "a pod waits for the volume")
		assert.True(c, slices.ContainsFunc(n.deployment(c).Status.Conditions,
			func(condition appsv1.DeploymentCondition) bool {
				return condition.Reason == "ProgressDeadlineExceeded"
			}), "the deadline has passed")
	})

	t.Log("In audit mode, runnergate says so and changes nothing.")
	n.gate("audit")
	assert.Contains(t, n.awaitEvent(corev1.EventTypeWarning, "rollout-stalled").Message, runnerClaim)
	assert.Contains(t, gauges(t), `name="runner",namespace="`+n.name+`",rule="rollout-stalled"} 1`)
	assert.Len(t, n.pods(t), 2)

	t.Log("In enforce mode, the next apply of the same manifest frees the rollout.")
	n.gate("enforce")
	applied := n.apply("gitea-runner.yaml", runner)
	require.NoError(t, applied.Err)
	assert.Contains(t, applied.Stderr, "Warning: recreate-strategy")
	freed := n.awaitRollout(old)
	n.awaitEvent(corev1.EventTypeNormal, "rollout-stalled")
	assert.Len(t, n.events(t, corev1.EventTypeWarning, "rollout-stalled"), 1)

	t.Log("Later rollouts complete.")
	n.must("rollout", "restart", "deployment/runner")
	n.awaitRollout(freed)
	repo.completesAJob()
}

func waitsForTheVolume(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Reason == corev1.PodReasonUnschedulable && strings.Contains(c.Message, "ReadWriteOncePod")
	})
}

func (n namespace) deployment(t require.TestingT) *appsv1.Deployment {
	var deployment appsv1.Deployment
	require.NoError(t, cluster.Client.Get(n.t.Context(), client.ObjectKey{Namespace: n.name, Name: "runner"}, &deployment))
	return &deployment
}

// awaitRollout returns the pod that has replaced the old one.
func (n namespace) awaitRollout(old *corev1.Pod) *corev1.Pod {
	n.t.Helper()
	return n.awaitPod("the rollout to complete", func(c *assert.CollectT, pod *corev1.Pod) {
		require.NotEqual(c, old.UID, pod.UID)
		assert.Contains(c, n.kubectl("", "rollout", "status", "deployment/runner", "--watch=false").Stdout,
			"successfully rolled out")
	})
}

// gauges returns the findings that the replicas export.
func gauges(t *testing.T) string {
	t.Helper()
	scrape := cluster.Shell(t.Context(), `
		for pod in $(kubectl -n runnergate-system get pods -o jsonpath='{.items[*].metadata.name}'); do
			kubectl get --raw "/api/v1/namespaces/runnergate-system/pods/$pod:8080/proxy/metrics"
		done | grep '^runnergate_finding{'`)
	require.NoError(t, scrape.Err)
	return scrape.Stdout
}
