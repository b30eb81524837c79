//go:build node

package node_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/controlplane"
)

const awaitTimeout = 4 * time.Minute

func eventually(t *testing.T, what string, check func(c *assert.CollectT)) {
	t.Helper()
	within(t, awaitTimeout, what, check)
}

func within(t *testing.T, timeout time.Duration, what string, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, timeout, 500*time.Millisecond, "waiting for %s", what)
	t.Log(time.Now().Format(time.TimeOnly), what)
}

// namespace holds one runner, labelled app=runner. Until it is gated, it shows
// what happens without runnergate.
type namespace struct {
	t    *testing.T
	name string
}

func newNamespace(t *testing.T, prefix string) namespace {
	t.Helper()
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: prefix + "-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	require.NoError(t, cluster.Client.Create(t.Context(), object))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(stateOf(object.Name), stateOf(sandbox.Namespace))
		}
		assert.NoError(t, cluster.Client.Delete(context.Background(), object))
	})
	return namespace{t, object.Name}
}

// gate labels the namespace, and waits until the API server acts on the label.
func (n namespace) gate(mode string) namespace {
	n.t.Helper()
	n.must("label", "namespace", n.name, "runnergate.io/mode="+mode, "--overwrite")
	eventually(n.t, "the hooks for "+mode, func(c *assert.CollectT) {
		probe := n.kubectl("", "run", "runnergate-doctor", "--image=probe", "--dry-run=server",
			"--annotations=runnergate.io/scope=probe")
		assert.Contains(c, probe.Stderr, "/mutate/"+mode)
	})
	return n
}

func (n namespace) kubectl(stdin string, args ...string) controlplane.Result {
	return cluster.Kubectl(n.t.Context(), stdin, append([]string{"-n", n.name}, args...)...)
}

func (n namespace) must(args ...string) string {
	n.t.Helper()
	result := n.kubectl("", args...)
	require.NoError(n.t, result.Err)
	return result.Stdout
}

// apply renders a manifest of testdata and applies it as Flux does, server-side.
func (n namespace) apply(manifest string, data any) controlplane.Result {
	n.t.Helper()
	text, err := render(manifest, data)
	require.NoError(n.t, err)
	return n.kubectl(text, "apply", "--server-side", "-f", "-")
}

// provideVolume reserves a directory of the node for the runner's claim, and returns the path of .runner in it.
func (n namespace) provideVolume() (stateFile string) {
	n.t.Helper()
	dir := filepath.Join(cluster.Dir, n.name)
	require.NoError(n.t, os.Mkdir(dir, 0o700))
	require.NoError(n.t, os.Chown(dir, runnerUID, runnerUID))
	require.NoError(n.t, cluster.Client.Create(n.t.Context(), &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: n.name},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod},
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			ClaimRef:               &corev1.ObjectReference{Namespace: n.name, Name: runnerClaim},
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: dir}},
		},
	}))
	return filepath.Join(dir, ".runner")
}

func (n namespace) pods(t require.TestingT) []corev1.Pod {
	var list corev1.PodList
	require.NoError(t, cluster.Client.List(n.t.Context(), &list, client.InNamespace(n.name),
		client.MatchingLabels{"app": "runner"}))
	return list.Items
}

// awaitPod waits until the runner has one pod, whose container has been created and passes the check.
func (n namespace) awaitPod(what string, check func(c *assert.CollectT, pod *corev1.Pod)) (pod *corev1.Pod) {
	n.t.Helper()
	eventually(n.t, what, func(c *assert.CollectT) {
		pods := n.pods(c)
		require.Equal(c, 1, len(pods), "the number of pods") //nolint:testifylint // Len would print whole pods
		pod = &pods[0]
		require.NotEmpty(c, pod.Status.ContainerStatuses)
		check(c, pod)
	})
	return pod
}

// awaitLog waits until the runner's one pod is Ready and has logged the text.
func (n namespace) awaitLog(text string) *corev1.Pod {
	n.t.Helper()
	return n.awaitPod(fmt.Sprintf("a Ready runner that logs %q", text), func(c *assert.CollectT, pod *corev1.Pod) {
		require.True(c, pod.Status.ContainerStatuses[0].Ready, "Ready")
		assert.Contains(c, n.kubectl("", "logs", pod.Name, "-c", "runner").Stdout, text)
	})
}

// awaitCrashLoop waits until the runner has been restarted twice and still fails with the text.
func (n namespace) awaitCrashLoop(text string) *corev1.Pod {
	n.t.Helper()
	return n.awaitPod(fmt.Sprintf("a crash loop with %q", text), func(c *assert.CollectT, pod *corev1.Pod) {
		status := pod.Status.ContainerStatuses[0]
		require.GreaterOrEqual(c, status.RestartCount, int32(2))
		require.False(c, status.Ready, "Ready")
		assert.Contains(c, n.kubectl("", "logs", pod.Name, "-c", "runner").Stdout, text)
	})
}

// events returns runnergate's Events of one type that start with a rule's or a repair's ID.
func (n namespace) events(t require.TestingT, eventType, id string) []corev1.Event {
	var list corev1.EventList
	require.NoError(t, cluster.Client.List(n.t.Context(), &list, client.InNamespace(n.name)))
	return slices.DeleteFunc(list.Items, func(e corev1.Event) bool {
		return e.Type != eventType || !strings.HasPrefix(e.Message, id+":")
	})
}

func (n namespace) awaitEvent(eventType, id string) (event corev1.Event) {
	n.t.Helper()
	eventually(n.t, "a "+eventType+" Event of "+id, func(c *assert.CollectT) {
		events := n.events(c, eventType, id)
		require.NotEmpty(c, events)
		event = events[0]
	})
	return event
}
