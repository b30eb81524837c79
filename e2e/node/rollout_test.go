//go:build node

package node_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// runningJob is a real job that waits for the test, then calls the Docker container and records the answer.
// Gitea's record proves nothing here, since it can show a killed job as a success.
type runningJob struct {
	repo     repository
	pod      *corev1.Pod
	dir      string // the runner's volume
	warnings string // from applying the runner
}

func startLongJob(n namespace, advised bool) runningJob {
	n.t.Helper()
	job := runningJob{repo: newRepository(n, gitea), dir: filepath.Dir(n.provideVolume())}
	runner := job.repo.runner("Deployment")
	runner.Advised = advised
	applied := n.apply("runner-with-docker.yaml", runner)
	require.NoError(n.t, applied.Err)
	job.warnings, job.pod = applied.Stderr, n.awaitLog(registered)
	job.repo.pushWorkflow("long-workflow.yaml")
	eventually(n.t, "the job to start", func(c *assert.CollectT) {
		assert.FileExists(c, filepath.Join(job.dir, "started"))
	})
	return job
}

// rollOut restarts the runner, and lets the job proceed once the default grace period has passed.
func (job runningJob) rollOut(n namespace) {
	n.t.Helper()
	n.must("rollout", "restart", "deployment/runner")
	eventually(n.t, "the old pod to be asked to stop", func(c *assert.CollectT) {
		for _, pod := range n.pods(c) {
			assert.False(c, pod.UID == job.pod.UID && pod.DeletionTimestamp == nil)
		}
	})
	time.Sleep((corev1.DefaultTerminationGracePeriodSeconds + 5) * time.Second)
	require.NoError(n.t, os.WriteFile(filepath.Join(job.dir, "proceed"), nil, 0o600))
	n.awaitRollout(job.pod)
}

func TestARolloutKillsTheJobOfARunnerThatDrawsWarnings(t *testing.T) {
	t.Parallel()
	n := newNamespace(t, "killed-job").gate("enforce")
	job := startLongJob(n, false)
	for _, advice := range []string{
		"short-grace-period", "terminationGracePeriodSeconds", "shutdown_timeout", "stop-kills-jobs", "restartPolicy",
	} {
		assert.Contains(t, job.warnings, advice)
	}
	job.rollOut(n)
	assert.NoFileExists(t, filepath.Join(job.dir, "finished"))
}

func TestAJobOutlivesARolloutOnceTheAdviceIsFollowed(t *testing.T) {
	t.Parallel()
	n := newNamespace(t, "finished-job").gate("enforce")
	job := startLongJob(n, true)
	assert.NotRegexp(t, "short-grace-period|stop-kills-jobs", job.warnings)

	job.rollOut(n)
	assert.Equal(t, "OK\n", read(t, filepath.Join(job.dir, "finished")))
	job.repo.awaitSuccess()
	assert.Empty(t, n.events(t, corev1.EventTypeWarning, "runner-down"))
}
