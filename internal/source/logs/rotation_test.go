package logs

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

const (
	deadLog   = "runner no longer exists on the server"
	forbidden = "403"
)

// fleet has one runner for each pod, and serves their logs.
type fleet struct {
	Reader
	t          *testing.T
	pods       int
	containers []object.ContainerStatus

	mu    sync.Mutex
	logs  map[string]string // by pod/container
	reads map[string]int
}

func newFleet(t *testing.T, pods int, logs map[string]string, containers ...string) *fleet {
	f := &fleet{t: t, pods: pods, logs: logs, reads: map[string]int{}}
	for _, name := range containers {
		c := object.ContainerStatus{Name: name}
		require.NoError(t, json.Unmarshal([]byte(`{"running": {"startedAt": "2020-01-01T00:00:00Z"}}`), &c.State))
		f.containers = append(f.containers, c)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		name := path.Base(path.Dir(r.URL.Path)) + "/" + r.URL.Query().Get("container")
		if f.reads[name]++; f.logs[name] == forbidden {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, f.logs[name])
	}))
	t.Cleanup(server.Close)
	core, err := corev1client.NewForConfig(&rest.Config{Host: server.URL, QPS: -1})
	require.NoError(t, err)
	f.Reader = Reader{Pods: core, Rotation: &Rotation{}, Note: func(_ string, cause error) error { return cause }}
	return f
}

func (f *fleet) subject(pods ...int) *facts.Subject {
	s := &facts.Subject{Workload: &runner.Workload{Object: &object.Object{}, Flavor: runner.GitHub}, Now: time.Now()}
	for _, i := range pods {
		name := fmt.Sprint("pod-", i)
		reference := corev1.ObjectReference{Namespace: "ci", Name: name, UID: types.UID(name)}
		s.Pods = append(s.Pods, &facts.Pod{Ready: true, Reference: reference, Containers: f.containers})
	}
	return s
}

func (f *fleet) totalReads() (total int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, n := range f.reads {
		total += n
	}
	return total
}

// pass counts the logs that were read, and the runners that are unknown or dead.
func (f *fleet) pass() (read, unknown, dead int) {
	var subjects []*facts.Subject
	for i := range f.pods {
		subjects = append(subjects, f.subject(i))
	}
	f.Rotation.Plan(subjects)
	before := f.totalReads()
	for _, s := range subjects {
		if f.AddCauses(f.t.Context(), s) != nil {
			unknown++
		}
		if s.Pods[0].Cause == facts.DeadIdentity {
			dead++
		}
	}
	return f.totalReads() - before, unknown, dead
}

func TestEveryReadyPodGetsItsTurn(t *testing.T) {
	const pods, broken = 250, "pod-7/runner"
	f := newFleet(t, pods, map[string]string{broken: deadLog}, "runner")
	for _, want := range [][2]int{{100, 150}, {101, 50}, {101, 0}} {
		read, unknown, _ := f.pass()
		assert.Equal(t, want, [2]int{read, unknown})
	}
	assert.Len(t, f.reads, pods)
	assert.Equal(t, 3, f.reads[broken], "a pod with a cause is read in every pass")
}

func TestAPodWhoseLogCouldNotBeReadStaysUnknownBetweenItsTurns(t *testing.T) {
	f := newFleet(t, 200, map[string]string{"pod-7/runner": forbidden}, "runner")
	f.pass()
	_, unknown, _ := f.pass()
	assert.Equal(t, 1, unknown)
}

func TestAHealthyContainerDoesNotHideADeadOneInTheNextPass(t *testing.T) {
	f := newFleet(t, 200, map[string]string{"pod-7/first": deadLog}, "first", "second")
	for pass := range 2 {
		_, _, dead := f.pass()
		assert.Equal(t, 1, dead, "pass %d", pass)
	}
}

func TestAnExitWhoseLogIsPastTheLimitIsUnknown(t *testing.T) {
	f := newFleet(t, 0, nil)
	f.Rotation = nil
	f.containers = []object.ContainerStatus{{Name: "runner"}}
	f.containers[0].State.Terminated = &object.Termination{} // GitHub's runner exits with 0 on a fatal error too
	require.NoError(t, f.AddCauses(t.Context(), f.subject(make([]int, maxCrashLogs)...)))
	assert.Error(t, f.AddCauses(t.Context(), f.subject(make([]int, maxCrashLogs+1)...)))
}

func TestAnUnexplainedFailureLeavesNoDoubtOnceSuspended(t *testing.T) {
	f := newFleet(t, 1, nil, "runner")
	f.containers[0].State = object.ContainerState{Terminated: &object.Termination{ExitCode: 1}}
	s := f.subject(0)
	s.Pods[0].Ready, s.Pods[0].Failed = false, true
	require.ErrorContains(t, f.AddCauses(t.Context(), s), "does not show why it crashed")
	s.Spec.Suspend = true
	assert.NoError(t, f.AddCauses(t.Context(), s))
}
