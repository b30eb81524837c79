package scan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
)

func TestOnlyAPodThatWouldComeBackWithItsDataIsDisposable(t *testing.T) {
	disposable := func(apiVersion, kind string, volumes ...runner.Volume) bool {
		pod := &runner.Object{APIVersion: "v1", Kind: runner.KindPod, Spec: runner.Spec{Volumes: volumes}}
		pod.Metadata.Owners = []runner.Owner{{APIVersion: apiVersion, Kind: kind, Controller: kind != ""}}
		return isDisposable(runner.Read(pod))
	}
	assert.True(t, disposable("apps/v1", "ReplicaSet"))
	assert.True(t, disposable("apps/v1", "StatefulSet"))
	assert.True(t, disposable("actions.summerwind.dev/v1alpha1", "Runner"))
	assert.False(t, disposable("", ""))
	assert.False(t, disposable("batch/v1", "Job"))
	assert.False(t, disposable("operator.example.com/v1", "Runner"))
	assert.False(t, disposable("apps/v1", "ReplicaSet", runner.Volume{Ephemeral: &struct{}{}}))
}

func TestTheLogsOfReadyRunnersAreReadUpToALimit(t *testing.T) {
	p := &pass{unseen: map[string]bool{}}
	listensTo := func(flavor runner.Flavor) bool {
		w := &runner.Workload{Object: &runner.Object{Metadata: runner.Metadata{UID: "runner"}}, Flavor: flavor}
		return p.listensTo(&rule.Subject{Workload: w, Live: &rule.Live{Pods: []*rule.Pod{{Ready: true}, {}}}})
	}
	assert.False(t, listensTo(runner.GitHub), "it exits when it is refused")
	for range maxListened {
		assert.True(t, listensTo(runner.Gitea))
	}
	assert.Empty(t, p.unseen)
	assert.False(t, listensTo(runner.Forgejo))
	assert.Len(t, p.unseen, 1)

	p.selection.Suspects = map[types.UID]bool{"runner": true}
	assert.True(t, listensTo(runner.Forgejo), "it has an open finding")
}

func TestAFailedAttemptCountsUntilALaterOneIsReady(t *testing.T) {
	first := &rule.Pod{Created: time.Unix(1, 0), Failed: true}
	second := &rule.Pod{Created: time.Unix(2, 0)}
	third := &rule.Pod{Created: time.Unix(3, 0), Failed: true}
	assert.Equal(t, []*rule.Pod{third, second, first}, currentPods([]*rule.Pod{first, second, third}))
	second.Ready = true
	assert.Equal(t, []*rule.Pod{third, second}, currentPods([]*rule.Pod{first, second, third}))
}
