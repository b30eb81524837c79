package logs

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/runner"
)

func TestEveryReadyPodGetsItsTurn(t *testing.T) {
	const pods, broken = 250, "pod-7"
	s := &facts.Subject{Workload: &runner.Workload{Flavor: runner.GitHub}}
	for i := range pods {
		uid := types.UID("pod-" + strconv.Itoa(i))
		s.Pods = append(s.Pods, &facts.Pod{Ready: true, Reference: corev1.ObjectReference{UID: uid}})
	}
	var rotation Rotation
	reads := map[types.UID]int{}
	pass := func() (read, unknown int) {
		rotation.Plan([]*facts.Subject{s})
		for _, pod := range s.Pods {
			_, err := rotation.ifDue(pod, func() (facts.Cause, error) {
				read, reads[pod.Reference.UID] = read+1, reads[pod.Reference.UID]+1
				if pod.Reference.UID == broken {
					return facts.DeadIdentity, nil
				}
				return facts.NoCause, nil
			})
			if err != nil {
				unknown++
			}
		}
		return read, unknown
	}
	for _, want := range [][2]int{{100, 150}, {101, 50}, {101, 0}} {
		read, unknown := pass()
		assert.Equal(t, want, [2]int{read, unknown})
	}
	assert.Len(t, reads, pods)
	assert.Equal(t, 3, reads[broken], "a pod with a cause is read in every pass")
}
