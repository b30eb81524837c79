//go:build node

package node_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestRunnerWithNoTokenOfItsOwnCompletesAJob(t *testing.T) {
	t.Parallel()
	n := newNamespace(t, "job").gate("enforce")
	repo := newRepository(n, gitea)
	n.provideVolume()

	require.NoError(t, n.apply("gitea-runner.yaml", repo.runner("Deployment")).Err)
	repo.completesAJob()

	visible := n.must("get", "deployments,replicasets,pods,events", "-o=yaml")
	assert.Contains(t, visible, "runnergate-tokens")
	assert.NotContains(t, visible, repo.registrationToken())
	assert.NotContains(t, stateOf("runnergate-system"), repo.registrationToken())
}

// withPreflight starts a runner that asks for its state file to be checked.
func withPreflight(n namespace, repo repository) (pod *corev1.Pod, stateFile string) {
	n.t.Helper()
	stateFile = n.provideVolume()
	runner := repo.runner("Deployment")
	runner.Preflight = true
	require.NoError(n.t, n.apply("gitea-runner.yaml", runner).Err)
	return n.awaitLog(registered), stateFile
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(content)
}

func TestRunnerOfARecreatedRepositoryHealsItself(t *testing.T) {
	t.Parallel()
	n := newNamespace(t, "recreated").gate("enforce")
	repo := newRepository(n, gitea)
	first, stateFile := withPreflight(n, repo)
	repo.completesAJob()
	deadIdentity := read(t, stateFile)

	require.NoError(t, gitea.DeleteRepo(repo.String()))
	require.NoError(t, gitea.CreateRepo(repo.String()))
	repo.completesAJob()

	assert.NotEqual(t, first.UID, n.awaitLog(registered).UID)
	assert.NotEqual(t, deadIdentity, read(t, stateFile))
	n.awaitEvent(corev1.EventTypeWarning, "identity-dead")
	n.awaitEvent(corev1.EventTypeNormal, "stuck-runner-pods")

	aside, err := filepath.Glob(stateFile + ".unregistered-*")
	require.NoError(t, err)
	require.Len(t, aside, 1, "the dead file is moved aside, not deleted")
	assert.Equal(t, deadIdentity, read(t, aside[0]))
}

func TestPreflightKeepsTheStateFileWhileTheForgeIsDown(t *testing.T) {
	t.Parallel()
	n := newNamespace(t, "outage").gate("enforce")
	repo := newRepository(n, flaky)
	first, stateFile := withPreflight(n, repo)
	identity := read(t, stateFile)

	flaky.Stop()
	t.Cleanup(func() { assert.NoError(t, flaky.Restart()) })
	n.must("delete", "pod", first.Name)
	second := n.awaitPod("a new pod to get past preflight and start", func(c *assert.CollectT, pod *corev1.Pod) {
		assert.Contains(c, n.kubectl("", "logs", pod.Name, "-c", "runner").Stdout, "connection refused")
	})
	require.Len(t, second.Status.InitContainerStatuses, 1)
	preflight := second.Status.InitContainerStatuses[0]
	assert.Equal(t, "runnergate-preflight", preflight.Name)
	assert.Zero(t, preflight.RestartCount)
	assert.Equal(t, identity, read(t, stateFile))

	require.NoError(t, flaky.Restart())
	repo.completesAJob()
	assert.Equal(t, second.UID, n.awaitLog(registered).UID, "an outage is no reason to replace a pod")
	assert.JSONEq(t, identity, read(t, stateFile))
}
