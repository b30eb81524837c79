package e2e_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// staleTimeout allows for Gitea's minute until a runner is offline, and runnergate's minute after that.
const staleTimeout = 4 * time.Minute

func (r recordsStack) tenRollouts(t *testing.T) {
	ns, repository := r.namespace(t, "ci", unlabelled).watchedIn(enforce), r.repository(t)
	start := func(app string) giteaserver.Runner {
		pod := ns.nextPod(app)
		runner := ns.registerOffline(repository, pod.Name)
		ns.run(pod, pod.Name)
		return runner
	}
	rollOut := func() giteaserver.Runner {
		ns.awaitScans(1)
		// Unlike `rollout restart`, this can be done twice in a second.
		require.NoError(t, ns.kubectl("set", "env", "deployment/rolled", "AT="+time.Now().Format(time.RFC3339Nano)).Err)
		return start("rolled")
	}
	ns.createAll(giteaRunner("rolled", repository).deployment(), giteaRunner("ordinal", repository).statefulSet())
	ordinal, busy := start("ordinal"), start("rolled")
	require.NoError(t, r.Gitea.PushWorkflow(repository, "linux"))
	task := ns.takeJob(busy)
	ns.awaitScans(1)
	require.NoError(t, ns.kubectl("scale", "statefulset/ordinal", "--replicas=0").Err)
	laptop := ns.registerOffline(repository, "laptop")
	otherCluster := ns.registerOffline(repository, busy.Name[:len(busy.Name)-5]+"x7k2p")

	// This pod never registers, so the record with its name is another cluster's.
	named := giteaRunner("named", repository).withEnv(corev1.EnvVar{Name: "GITEA_RUNNER_NAME", Value: "builder"})
	sameName := ns.registerOffline(repository, "builder")
	ns.createAll(named.deployment())
	ns.setLog(ns.pod("named"), runningFor(0), "")
	ns.awaitScans(1)
	require.NoError(t, ns.kubectl("scale", "deployment/named", "--replicas=0").Err)

	// This one goes offline after the one with the job, so that one would have been deleted first.
	last := rollOut()
	_, err := last.FetchTask()
	require.NoError(t, err)
	for range 9 {
		last = rollOut()
	}
	ns.keepOnline(last)
	want := []int64{last.ID, busy.ID, ordinal.ID, laptop.ID, otherCluster.ID, sameName.ID}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.ElementsMatch(c, want, ns.recordIDs(c, repository))
	}, staleTimeout, time.Second)
	ns.awaitScans(2)
	assert.ElementsMatch(t, want, ns.recordIDs(t, repository))
	assert.Len(t, ns.watcherEvents(corev1.EventTypeNormal, "stale-runner-records"), 9)
	require.NoError(t, busy.FinishTask(task))
	assert.Equal(t, "success", ns.onlyJob(t, repository).Conclusion)
}

func (r recordsStack) deletedRecord(t *testing.T) {
	ns, repository := r.namespace(t, "ci", unlabelled), r.repository(t)
	healing := func(name string) template {
		return giteaRunner(name, repository).mounting("data").annotated("runnergate.io/state-file", "/data/.runner")
	}
	ns.createAll(claim("data"))
	deleted, record := ns.deploy(healing("deleted"), repository)
	listed, _ := ns.deploy(healing("listed"), repository)
	ns.watchedIn(enforce).awaitScans(1)

	ns.deleteRecord(repository, record.ID)
	for _, pod := range []*corev1.Pod{deleted, listed} { // a job can print the same line
		r.Kubelet.SetLog(pod, "runner", false, startLine(pod.Name)+logUnregistered)
	}
	assert.Equal(t, "runnergate-preflight", ns.nextPod("deleted").Spec.InitContainers[0].Name)
	ns.awaitScans(2)
	assert.NotContains(t, ns.remaining("pods"), deleted.Name)
	assert.Contains(t, ns.remaining("pods"), listed.Name)
}
