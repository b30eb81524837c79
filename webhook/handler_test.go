package webhook_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/event"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/webhook"
)

// standalone is the handlers with no cluster, for input that an API server never sends.
type standalone struct {
	http.Handler
	policy.Forges
	events       *events.FakeRecorder
	writes       int
	cached, live *namespaces
}

func newStandalone(t testing.TB) *standalone {
	cfg, err := settings("https://forge.invalid", "unused")
	require.NoError(t, err)
	a, server := &standalone{events: &events.FakeRecorder{}}, ctrlwebhook.NewServer(ctrlwebhook.Options{})
	a.cached, a.live = newNamespaces(), newNamespaces()
	webhook.Register(server, webhook.Options{
		Namespaces: webhook.NewNamespaces(policy.Modes{OwnNamespace: "gate"}, a.cached, a.live),
		Policy:     &policy.Policy{Config: cfg, Sources: policy.Sources{Forges: a, Claims: a, Tokens: a}},
		Workloads:  a, Events: event.NewRecorder(a.events, "Admit"), Metrics: webhook.NewMetrics(prometheus.NewRegistry()),
	})
	a.Handler = server.WebhookMux()
	return a
}

func (*standalone) Lookup(_ context.Context, t scope.Target) (scope.Info, error) {
	switch t.Scope.Repo {
	case "gone":
		return scope.Info{}, scope.ErrMissing
	case "panic":
		panic("a bug")
	}
	return scope.Info{Canonical: t.Scope}, nil
}

func (*standalone) AccessModes(context.Context, string, string) ([]corev1.PersistentVolumeAccessMode, bool, error) {
	return nil, false, nil
}

func (a *standalone) Ensure(context.Context, string, scope.Target) error {
	a.writes++
	return nil
}

func (*standalone) Get(context.Context, schema.GroupVersionResource, string, string) (*object.Object, error) {
	return nil, errors.New("it is down")
}

func post(handlers http.Handler, path string, body []byte) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	handlers.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)))
	return recorder
}

func answerOf(t require.TestingT, recorder *httptest.ResponseRecorder) *admissionv1.AdmissionResponse {
	require.Equal(t, http.StatusOK, recorder.Code, recorder.Body.String())
	var review admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal(recorder.Body.Bytes(), &review))
	require.Equal(t, "admission.k8s.io/v1, Kind=AdmissionReview", review.GroupVersionKind().String())
	require.NotEmpty(t, review.Response.UID)
	return review.Response
}

func edited(t testing.TB, file string, replacements ...string) []byte {
	original := string(recorded(t, file))
	changed := strings.NewReplacer(replacements...).Replace(original)
	require.NotEqual(t, original, changed)
	return []byte(changed)
}

func TestAMalformedReviewIsRefusedWithItsCause(t *testing.T) {
	a := newStandalone(t)
	for body, want := range map[string]string{
		``:                                    "broken or cut short at byte 0",
		`{"request": {"uid": "u", "object":`:  "broken or cut short",
		`[]`:                                  "not a valid AdmissionReview",
		`{"apiVersion": "v1", "kind": "Pod"}`: "not an AdmissionReview of admission.k8s.io/v1",
		`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}`: "no request.uid",
		strings.Repeat("[", 100_000):                                       "not a valid AdmissionReview",
	} {
		recorder := post(a, "/mutate/enforce", []byte(body))
		assert.Equal(t, http.StatusBadRequest, recorder.Code)
		assert.Contains(t, recorder.Body.String(), want)
	}
	recorder := post(a, "/mutate/enforce", make([]byte, 25<<20))
	assert.Equal(t, http.StatusRequestEntityTooLarge, recorder.Code)
	assert.Contains(t, recorder.Body.String(), "limit of 24 MiB")
	assert.Zero(t, a.writes)
}

func TestWhatCannotBeDecidedIsAdmittedWithAWarning(t *testing.T) {
	a := newStandalone(t)
	for want, body := range map[string][]byte{
		"an internal error": edited(t, "deployment.json", "acme/widgets", "acme/panic"),
		`"request.object.spec.replicas" has a value of th`: edited(t, "deployment.json",
			`"replicas":1`, `"replicas":"hunter2"`),
		"the workload being scaled could not be read": edited(t, "deployment.json",
			`"operation":"UPDATE"`, `"operation":"UPDATE","subResource":"scale"`),
	} {
		response := answerOf(t, post(a, "/validate/enforce", body))
		assert.True(t, response.Allowed)
		require.Len(t, response.Warnings, 1)
		assert.Contains(t, response.Warnings[0], want)
		assert.NotContains(t, response.Warnings[0], "hunter2")
	}
}

func TestOnlyARealCreateInEnforceModeWritesAKey(t *testing.T) {
	for name, c := range map[string]struct {
		path    string
		body    []byte
		patched bool
		writes  int
	}{
		"create":            {"/mutate/enforce", recorded(t, "pod.json"), true, 1},
		"dry run":           {"/mutate/enforce", edited(t, "pod.json", `"dryRun":false`, `"dryRun":true`), true, 0},
		"audit":             {"/mutate/audit", inNamespace(t, "pod.json", "ci-audit"), false, 0},
		"update":            {"/mutate/enforce", edited(t, "pod.json", `"CREATE"`, `"UPDATE"`), false, 0},
		"delete":            {"/mutate/enforce", edited(t, "pod.json", `"CREATE"`, `"DELETE"`), false, 0},
		"another namespace": {"/mutate/enforce", inNamespace(t, "pod.json", "other"), false, 0},
		"ARC's": {"/mutate/enforce", edited(t, "pod.json",
			`"pod-template-hash":"8b945cb"`, `"actions-ephemeral-runner":"True"`), false, 0},
		"the probe's name, real": {"/mutate/enforce", edited(t, "pod.json",
			`"operation":"CREATE"`, `"operation":"CREATE","name":"`+webhook.ProbeName+`"`), true, 1},
	} {
		a := newStandalone(t)
		response := answerOf(t, post(a, c.path, c.body))
		assert.True(t, response.Allowed, name)
		assert.Equal(t, c.patched, len(response.Patch) > 0, name)
		assert.Equal(t, c.writes, a.writes, name)
	}
}

func TestAuditModeReportsOnEveryChannelButADryRunLeavesNoEvent(t *testing.T) {
	a := newStandalone(t)
	a.events.Events = make(chan string, 10)
	a.label("ci", config.Audit)
	orphan := []string{"acme/widgets", "acme/gone", `"UPDATE"`, `"CREATE"`}
	dryRun := edited(t, "deployment.json", append(orphan, `"dryRun":false`, `"dryRun":true`)...)
	response := answerOf(t, post(a, "/validate/audit", dryRun))
	assert.True(t, response.Allowed)
	assert.Contains(t, response.Warnings[0], "scope-missing: Deployment ci/widgets-runner would be refused (audit mode)")
	assert.Equal(t, response.Warnings[0], response.AuditAnnotations["scope-missing"])
	assert.Empty(t, a.events.Events)

	response = answerOf(t, post(a, "/validate/audit", edited(t, "deployment.json", orphan...)))
	require.Len(t, a.events.Events, len(response.Warnings))
	assert.Equal(t, "Warning ScopeMissing "+response.Warnings[0], <-a.events.Events)
}

func FuzzReview(f *testing.F) {
	for _, review := range warmReviews {
		f.Add(recorded(f, review.file))
	}
	f.Add(edited(f, "deployment.json", "acme/widgets", "acme/gone", `"kind":"Deployment"`, `"kind":"StatefulSet"`))
	a := newStandalone(f)
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, path := range []string{"/mutate/enforce", "/validate/enforce", "/validate/audit"} {
			a.label("ci", config.Mode(path[strings.LastIndex(path, "/")+1:]))
			a.label("other", "")
			recorder := post(a, path, body)
			if recorder.Code == http.StatusBadRequest || bytes.Contains(body, []byte("panic")) {
				continue
			}
			response := answerOf(t, recorder)
			for _, warning := range response.Warnings {
				require.NotContains(t, warning, "internal error")
				require.NotContains(t, warning, "\n")
			}
			if !response.Allowed {
				require.NotEqual(t, "/validate/audit", path)
				require.EqualValues(t, http.StatusForbidden, response.Result.Code)
				require.NotContains(t, response.Result.Message, "immutable")
			}
		}
	})
}
