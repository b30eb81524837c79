package e2e_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/controlplane"
)

// The values of a namespace's mode label.
const (
	enforce    = "enforce"
	audit      = "audit"
	unlabelled = ""
)

// settleTimeout is how long controllers and caches get to catch up with one change.
const settleTimeout = 30 * time.Second

// eventually has a long timeout, because the machine may be busy.
func eventually(t *testing.T, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 2*time.Minute, 300*time.Millisecond)
}

// repository creates one that no other test uses.
func (s stack) repository(t *testing.T) string {
	t.Helper()
	name := "acme/" + rand.String(8)
	require.NoError(t, s.Gitea.CreateRepo(name))
	return name
}

func (s stack) metric(t *testing.T, name string, labels sandbox.Labels) float64 {
	t.Helper()
	value, err := s.Metric(t.Context(), name, labels)
	require.NoError(t, err)
	return value
}

// space is one test's namespace.
type space struct {
	stack
	t    *testing.T
	name string
}

// namespace creates one whose name starts with the prefix, which decides its grants.
func (s stack) namespace(t *testing.T, prefix, mode string) space {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-"}}
	if mode != unlabelled {
		namespace.Labels = map[string]string{"runnergate.io/mode": mode}
	}
	require.NoError(t, s.Client.Create(t.Context(), namespace))
	return space{stack: s, t: t, name: namespace.Name}
}

func (ns space) kubectl(args ...string) controlplane.Result {
	return ns.Kubectl(ns.t.Context(), "", append([]string{"-n", ns.name}, args...)...)
}

func (ns space) applyYAML(manifest string, flags ...string) controlplane.Result {
	return ns.Kubectl(ns.t.Context(), manifest, append([]string{"-n", ns.name, "apply", "-f", "-"}, flags...)...)
}

func (ns space) apply(object client.Object, flags ...string) controlplane.Result {
	return ns.applyYAML(ns.manifest(object), flags...)
}

func (ns space) manifest(object client.Object) string {
	kind, err := ns.Client.GroupVersionKindFor(object)
	require.NoError(ns.t, err)
	object.GetObjectKind().SetGroupVersionKind(kind)
	text, err := json.Marshal(object)
	require.NoError(ns.t, err)
	return string(text)
}

// get prints one JSONPath of an object, such as "deployment/runner".
func (ns space) get(object, path string) string {
	ns.t.Helper()
	result := ns.kubectl("get", object, "-o=jsonpath={"+path+"}")
	require.NoError(ns.t, result.Err)
	return result.Stdout
}

func (ns space) pod(app string) *corev1.Pod {
	ns.t.Helper()
	return ns.podWith("app", app)
}

func (ns space) podWith(label, value string) *corev1.Pod {
	ns.t.Helper()
	pod, err := ns.AwaitPod(ns.t.Context(), ns.name, label, value)
	require.NoError(ns.t, err)
	return pod
}

// preview returns a pod as it would be stored.
func (ns space) preview(pod *corev1.Pod) *corev1.Pod {
	ns.t.Helper()
	result := ns.apply(pod, "--server-side", "--dry-run=server", "-o=json")
	require.NoError(ns.t, result.Err)
	var admitted corev1.Pod
	require.NoError(ns.t, json.Unmarshal([]byte(result.Stdout), &admitted))
	return &admitted
}

func (ns space) token(pod *corev1.Pod) string {
	ns.t.Helper()
	token, err := ns.TokenOf(ns.t.Context(), pod)
	require.NoError(ns.t, err)
	return token
}

func (ns space) assertNoTokenSecret() {
	ns.t.Helper()
	assert.ErrorContains(ns.t, ns.kubectl("get", "secret", sandbox.TokenSecret).Err, "NotFound")
}

// awaitEvent returns the message of a Warning that contains text, on an object of that name.
func (ns space) awaitEvent(object, text string) (message string) {
	ns.t.Helper()
	eventually(ns.t, func(c *assert.CollectT) {
		var events corev1.EventList
		require.NoError(c, ns.Client.List(ns.t.Context(), &events, client.InNamespace(ns.name),
			client.MatchingFields{"involvedObject.name": object, "type": corev1.EventTypeWarning}))
		i := slices.IndexFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) })
		require.NotEqual(c, -1, i, "no Event on %s says %q: %v", object, text, events.Items)
		message = events.Items[i].Message
	})
	return message
}

// deleteRepository returns once no replica has it in its cache.
func (ns space) deleteRepository(name string) {
	ns.t.Helper()
	require.NoError(ns.t, ns.Gitea.DeleteRepo(name))
	time.Sleep(forgeCacheTime)
}

// forgeCacheTime is a little over the 5 s for which a forge's "exists" may be reused.
const forgeCacheTime = 6 * time.Second

// assertDenied also checks the wording that GitOps tools depend on.
func assertDenied(t *testing.T, result controlplane.Result, rule string) {
	t.Helper()
	require.Error(t, result.Err, "admitted, with: %s", result.Stderr)
	assert.Contains(t, result.Stderr, "Error from server (Forbidden)")
	assert.Contains(t, result.Stderr, `runnergate.io" denied the request`)
	assert.Contains(t, result.Stderr, rule)
	assert.NotContains(t, result.Stderr, "immutable")
}

// assertAdmitted expects warnings from exactly these rules.
func assertAdmitted(t *testing.T, result controlplane.Result, rules ...string) {
	t.Helper()
	require.NoError(t, result.Err)
	assert.ElementsMatch(t, rules, warnedRules(result), result.Stderr)
}

func warnedRules(result controlplane.Result) []string {
	var rules []string
	for _, warning := range result.Warnings() {
		rule, _, _ := strings.Cut(warning, ":")
		rules = append(rules, rule)
	}
	return rules
}

// controller names an owner for a child that the test makes itself. The garbage
// collector soon removes such a child, since the owner does not exist.
func controller(apiVersion, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{
		{APIVersion: apiVersion, Kind: kind, Name: "owner", UID: "owner", Controller: new(true)},
	}
}
