package e2e_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/chart"
	"runnergate.io/runnergate/e2e/sandbox"
)

// watched is the stack of the watcher's tests. The last of them to finish stops it.
var watched struct {
	sync.Mutex
	users   int
	sandbox *sandbox.Sandbox
}

// watchedStack makes the test parallel, and returns a stack that scans every
// second, installed from the chart with both repairs on.
func watchedStack(t *testing.T) stack {
	t.Helper()
	watched.Lock()
	watched.users++
	watched.Unlock()
	t.Cleanup(func() {
		watched.Lock()
		defer watched.Unlock()
		if watched.users--; watched.users == 0 && watched.sandbox != nil {
			assert.NoError(t, watched.sandbox.Stop())
			watched.sandbox = nil
		}
	})
	t.Parallel()

	watched.Lock()
	defer watched.Unlock()
	if watched.sandbox == nil {
		program, err := binary()
		require.NoError(t, err)
		manifest, err := chart.Render("watch: {interval: 1s, repairs: [failed-ephemeral-runners, stuck-runner-pods]}")
		require.NoError(t, err)
		watched.sandbox, err = sandbox.Start(context.Background(), sandbox.Options{
			Binary: program, Manifest: manifest, RunnerCRDs: true,
			Configure: func(s *sandbox.Sandbox) error {
				gitea := &s.Config.Forges[0]
				gitea.Grants = append(gitea.Grants, grant("kube-system", "acme/*"), grant(sandbox.Namespace, "acme/*"))
				return errors.Join(s.AddGitHub(), s.AddForgejo(), s.AddKubelet())
			},
		})
		require.NoError(t, err)
	}
	return stack{watched.sandbox}
}

// watchedIn labels the namespace for the rest of the test.
func (ns space) watchedIn(mode string) space {
	require.NoError(ns.t, ns.kubectl("label", "namespace", ns.name, "--overwrite", "runnergate.io/mode="+mode).Err)
	ns.t.Cleanup(func() {
		assert.NoError(ns.t, ns.Kubectl(context.Background(), "", "label", "namespace", ns.name, "runnergate.io/mode-").Err)
	})
	return ns
}

// awaitScans returns once at least n scans have both begun and ended.
func (ns space) awaitScans(n int) {
	ns.t.Helper()
	const clock = "runnergate_watch_last_success_timestamp_seconds"
	for range n + 1 {
		last := ns.metric(ns.t, clock, nil)
		eventually(ns.t, func(c *assert.CollectT) { assert.Greater(c, ns.metric(ns.t, clock, nil), last) })
	}
}

// awaitGauge waits for a finding's gauge. Zero means that there is none.
func (ns space) awaitGauge(rule, name string, want int) {
	ns.t.Helper()
	eventually(ns.t, func(c *assert.CollectT) {
		assert.Equal(c, want, int(ns.metric(ns.t, "runnergate_finding",
			sandbox.Labels{"rule": rule, "namespace": ns.name, "name": name})), rule)
	})
}

// watcherEvents returns the watcher's Events whose note starts with a rule or repair.
func (ns space) watcherEvents(eventType, prefix string) []corev1.Event {
	var events corev1.EventList
	require.NoError(ns.t, ns.Client.List(ns.t.Context(), &events, client.InNamespace(ns.name),
		client.MatchingFields{"type": eventType}))
	return slices.DeleteFunc(events.Items, func(e corev1.Event) bool {
		return e.Action != "Watch" || !strings.HasPrefix(e.Message, prefix)
	})
}

func (ns space) awaitServerLog(text string) {
	ns.t.Helper()
	eventually(ns.t, func(c *assert.CollectT) { assert.Contains(c, ns.Replicas()[0].Log(), text) })
}

func (ns space) createAll(objects ...client.Object) {
	ns.t.Helper()
	for _, object := range objects {
		object.SetNamespace(ns.name)
		require.NoError(ns.t, ns.Client.Create(ns.t.Context(), object))
	}
}

func (p template) mounting(claimName string) template {
	p = p.copy()
	p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: claimName, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName},
	}})
	p.Spec.Containers[0].VolumeMounts = append(p.Spec.Containers[0].VolumeMounts,
		corev1.VolumeMount{Name: claimName, MountPath: "/" + claimName})
	return p
}

func secretVariable(secret string) corev1.EnvVar {
	return corev1.EnvVar{Name: strings.ToUpper(secret), ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: "value",
		},
	}}
}

func serviceUnavailable(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

// Log lines of the real runners, each beside something that must not get out.
const (
	logSecret       = sandbox.LogSecret
	logUnregistered = logSecret + " Error: unknown: rpc error: code = Unauthenticated desc = unregistered runner " +
		logSecret
	logRejected = logSecret + " Error: Failed to register runner: unknown: runner registration token not found " +
		logSecret
	logDeprecated = logSecret + " Runner version v2.321.0 is deprecated and cannot receive messages. " + logSecret
)

// setLog sets what a pod's runner has logged: in this run or, while it waits to restart, in the one before.
func (ns space) setLog(pod *corev1.Pod, status corev1.ContainerStatus, log string) {
	ns.t.Helper()
	require.NoError(ns.t, ns.Kubelet.Bind(ns.t.Context(), pod))
	ns.Kubelet.SetLog(pod, "runner", status.State.Waiting != nil, log)
	ns.setStatus(pod, status)
}

// setStatus writes the status of a pod's runner. With no probe, a pod that runs is Ready.
func (ns space) setStatus(pod *corev1.Pod, status corev1.ContainerStatus) {
	ns.t.Helper()
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if status.Name = "runner"; status.State.Running != nil {
		status.Ready, ready.Status = true, corev1.ConditionTrue
	}
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase, pod.Status.Conditions, pod.Status.ContainerStatuses = corev1.PodRunning, []corev1.PodCondition{
		ready,
	}, []corev1.ContainerStatus{status}
	require.NoError(ns.t, ns.Client.Status().Patch(ns.t.Context(), pod, patch))
}

func runningFor(age time.Duration) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(time.Now().Add(-age))}},
	}
}

func waitingWith(reason string) corev1.ContainerStatus {
	return corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}
}

func crashedWith(terminationMessage string) corev1.ContainerStatus {
	status := waitingWith("CrashLoopBackOff")
	status.RestartCount, status.LastTerminationState.Terminated = 283, &corev1.ContainerStateTerminated{
		ExitCode: 1, Message: terminationMessage,
	}
	return status
}

// restartedAgo is a container that crashed, and has been running since.
func restartedAgo(age time.Duration) corev1.ContainerStatus {
	status := crashedWith("")
	status.State = runningFor(age).State
	return status
}
