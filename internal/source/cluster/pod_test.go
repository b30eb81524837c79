package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

func TestOnlyAPodThatWouldComeBackWithItsDataIsDisposable(t *testing.T) {
	disposable := func(apiVersion, kind string, volumes ...object.Volume) bool {
		pod := &object.Object{APIVersion: "v1", Kind: object.KindPod, Spec: object.Spec{Volumes: volumes}}
		pod.Metadata.Owners = []object.Owner{{APIVersion: apiVersion, Kind: kind, Controller: kind != ""}}
		return isDisposable(runner.Read(pod))
	}
	assert.True(t, disposable("apps/v1", "ReplicaSet"))
	assert.True(t, disposable("apps/v1", "StatefulSet"))
	assert.True(t, disposable("actions.summerwind.dev/v1alpha1", "Runner"))
	assert.False(t, disposable("", ""))
	assert.False(t, disposable("batch/v1", "Job"))
	assert.False(t, disposable("operator.example.com/v1", "Runner"))
	assert.False(t, disposable("apps/v1", "ReplicaSet", object.Volume{Ephemeral: &struct{}{}}))
}

func TestAFailedAttemptCountsUntilALaterOneIsReady(t *testing.T) {
	first := &facts.Pod{Created: time.Unix(1, 0), Failed: true}
	second := &facts.Pod{Created: time.Unix(2, 0)}
	third := &facts.Pod{Created: time.Unix(3, 0), Failed: true}
	assert.Equal(t, []*facts.Pod{third, second, first}, currentPods([]*facts.Pod{first, second, third}))
	second.Ready = true
	assert.Equal(t, []*facts.Pod{third, second}, currentPods([]*facts.Pod{first, second, third}))
}
