package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/testbed/tools"
	"runnergate.io/runnergate/webhook"
)

// namespaces stands for the cache or the API server.
type namespaces struct {
	mu      sync.Mutex
	labels  map[string]config.Mode
	lists   int
	latency time.Duration
	err     error
}

func newNamespaces() *namespaces {
	return &namespaces{labels: map[string]config.Mode{
		"ci": config.Enforce, "other": config.Enforce, "ci-audit": config.Audit, "ci-misspelt": "Enforce",
		"kube-system": config.Enforce, "gate": config.Enforce,
	}}
}

func (n *namespaces) label(name string, mode config.Mode) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.labels[name] = mode
}

func (n *namespaces) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	into.SetName(key.Name)
	into.SetLabels(labelled(n.labels[key.Name]))
	return nil
}

func (n *namespaces) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	defer time.Sleep(n.latency)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lists++
	list := into.(*corev1.NamespaceList)
	for name, mode := range n.labels {
		list.Items = append(list.Items, corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labelled(mode)}})
	}
	return n.err
}

func (a *standalone) label(name string, mode config.Mode) {
	a.cached.label(name, mode)
	a.live.label(name, mode)
}

// inNamespace changes the namespace of the request, and leaves the object's as it is.
func inNamespace(t testing.TB, file, namespace string, replacements ...string) []byte {
	const field = `"namespace":%q,"operation"`
	return edited(t, file, append(replacements, fmt.Sprintf(field, "ci"), fmt.Sprintf(field, namespace))...)
}

func assertOnlyAdmitted(t *testing.T, response *admissionv1.AdmissionResponse, about string) {
	t.Helper()
	assert.Equal(t, &admissionv1.AdmissionResponse{UID: response.UID, Allowed: true}, response, about)
}

func TestANamespaceWithNoModeGetsAnEmptyAnswer(t *testing.T) {
	tools.Simulate(t, func(t *testing.T) {
		a := newStandalone(t)
		a.events.Events = make(chan string, 100)
		for _, namespace := range []string{"ci-unlabelled", "ci-misspelt", "kube-system", "gate", "", "ci/../ci"} {
			for name, body := range map[string][]byte{
				"pod":        inNamespace(t, "pod.json", namespace),
				"orphan":     inNamespace(t, "deployment.json", namespace, "acme/widgets", "acme/gone"),
				"unreadable": inNamespace(t, "deployment.json", namespace, `"replicas":1`, `"replicas":"1"`),
				"probe": inNamespace(t, "pod.json", namespace,
					`"dryRun":false`, `"dryRun":true,"name":"`+webhook.ProbeName+`"`),
			} {
				for _, path := range []string{"/mutate/enforce", "/mutate/audit", "/validate/enforce", "/validate/audit"} {
					assertOnlyAdmitted(t, answerOf(t, post(a, path, body)), name+" in "+namespace+" on "+path)
				}
			}
		}
		assert.Zero(t, a.writes)
		assert.Empty(t, a.events.Events)
	})
}

func TestTheLabelDecidesTheMode(t *testing.T) {
	for name, c := range map[string]struct {
		path, cached, live config.Mode
		writes, lists      int
	}{
		"warm":                    {config.Enforce, config.Enforce, config.Enforce, 1, 0},
		"just labelled":           {config.Enforce, "", config.Enforce, 1, 1},
		"just set to enforce":     {config.Enforce, config.Audit, config.Enforce, 1, 1},
		"just set to audit":       {config.Audit, config.Enforce, config.Audit, 0, 1},
		"audit, on another path":  {config.Enforce, config.Audit, config.Audit, 0, 1},
		"enforce, on an old path": {config.Audit, config.Enforce, config.Enforce, 1, 1},
	} {
		a := newStandalone(t)
		a.cached.label("ci", c.cached)
		a.live.label("ci", c.live)
		response := answerOf(t, post(a, "/mutate/"+string(c.path), recorded(t, "pod.json")))
		assert.Equal(t, c.live == config.Enforce, len(response.Patch) > 0, name)
		assert.Equal(t, c.live == config.Audit, len(response.Warnings) > 0, name)
		assert.Equal(t, c.writes, a.writes, name)
		assert.Equal(t, c.lists, a.live.lists, name)
	}
}

func TestAModeThatCannotBeReadAdmitsWithAWarning(t *testing.T) {
	a := newStandalone(t)
	a.live.err = errors.New("it is down")
	response := answerOf(t, post(a, "/mutate/enforce", inNamespace(t, "pod.json", "ci-new")))
	assert.True(t, response.Allowed)
	require.Len(t, response.Warnings, 1)
	assert.Contains(t, response.Warnings[0], "the namespace's mode could not be read")
	assert.Zero(t, a.writes)
}

func TestMadeUpNamespacesShareTheirReadsWithARealOne(t *testing.T) {
	tools.Simulate(t, func(t *testing.T) {
		a := newStandalone(t)
		a.live.latency = 50 * time.Millisecond
		var senders sync.WaitGroup
		for i := range 500 {
			body := inNamespace(t, "claim.json", fmt.Sprint("made-up-", i))
			senders.Go(func() {
				time.Sleep(time.Duration(i) * 4 * time.Millisecond)
				post(a, "/validate/enforce", body)
			})
		}
		time.Sleep(10 * time.Millisecond) // a list is under way, and will not show the label
		a.live.label("ci-new", config.Enforce)
		assert.NotEmpty(t, answerOf(t, post(a, "/mutate/enforce", inNamespace(t, "pod.json", "ci-new"))).Patch)
		senders.Wait()
		assert.LessOrEqual(t, a.live.lists, 16, "five at once, then five a second for two seconds")
	})
}

func TestScaleReadsOnlyTheResourcesOfItsHook(t *testing.T) {
	const deployments = `"resource":{"group":"apps","version":"v1","resource":"deployments"}`
	for _, resource := range []string{
		`{"group":"","version":"v1","resource":"secrets"}`,
		`{"group":"apps","version":"v1","resource":"daemonsets"}`,
		`{"group":"apps","version":"v1/namespaces/kube-system","resource":"deployments"}`,
		`{"group":"../api","version":"v1","resource":"deployments"}`,
	} {
		body := edited(t, "deployment.json", deployments, `"subResource":"scale","resource":`+resource)
		assertOnlyAdmitted(t, answerOf(t, post(newStandalone(t), "/validate/enforce", body)), resource)
	}
}
