package e2e_test

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/sandbox"
)

// creation is the request that the API server would send for a new object.
func (ns space) creation(object client.Object) *admissionv1.AdmissionRequest {
	return &admissionv1.AdmissionRequest{
		UID: "uid", Operation: admissionv1.Create, Namespace: ns.name, Name: object.GetName(),
		Object: runtime.RawExtension{Raw: []byte(ns.manifest(object))},
	}
}

// sendDirectly posts a review to a replica, as any pod in the cluster can.
func (ns space) sendDirectly(path string, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	ns.t.Helper()
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: request,
	}
	body, err := json.Marshal(review)
	require.NoError(ns.t, err)
	sender, err := ns.NewReviewer()
	require.NoError(ns.t, err)
	defer sender.CloseIdleConnections()
	response, err := sender.Post("https://"+ns.Replicas()[0].WebhookAddress+path, "application/json",
		bytes.NewReader(body))
	require.NoError(ns.t, err)
	defer response.Body.Close()
	require.NoError(ns.t, json.NewDecoder(response.Body).Decode(&review))
	return review.Response
}

var onlyAdmitted = &admissionv1.AdmissionResponse{UID: "uid", Allowed: true}

func TestAForgedReviewRevealsNoVolumeOfAnUnlabelledNamespace(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", unlabelled)
	ns.strand("data", corev1.PersistentVolumeReclaimRetain)
	for _, path := range []string{"/validate/enforce", "/validate/audit"} {
		assert.Equal(t, onlyAdmitted, ns.sendDirectly(path, ns.creation(claim("data"))), path)
	}

	require.NoError(t, ns.kubectl("label", "namespace", ns.name, "runnergate.io/mode=enforce").Err)
	assert.False(t, ns.sendDirectly("/validate/enforce", ns.creation(claim("data"))).Allowed, "the label counts at once")
}

func TestAForgedReviewWritesNoKeyInAnAuditNamespace(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", audit)
	response := ns.sendDirectly("/mutate/enforce", ns.creation(giteaRunner("runner", ns.repository(t)).pod()))
	assert.Empty(t, response.Patch)
	assert.Contains(t, strings.Join(response.Warnings, "\n"), "audit mode")
	ns.assertNoTokenSecret()
}

func TestALabelOnASystemNamespaceHasNoEffect(t *testing.T) {
	s := watchedStack(t)
	for _, name := range []string{metav1.NamespaceSystem, sandbox.Namespace} {
		ns := space{stack: s, t: t, name: name}.watchedIn(enforce)
		workload := giteaRunner("unwatched", "not/a/scope").deployment()
		workload.Spec.Replicas = new(int32(0))
		assert.Equal(t, onlyAdmitted, ns.sendDirectly("/validate/audit", ns.creation(workload)), name)

		ns.createAll(workload)
		ns.awaitScans(1)
		assert.Zero(t, ns.metric(t, "runnergate_finding", sandbox.Labels{"namespace": name}), name)
		assert.NotContains(t, ns.get("events", ".items[*].message"), "invalid-annotation", name)
		require.NoError(t, ns.Client.Delete(t.Context(), workload))
	}
}

func TestAForgedScaleReadsNoOtherResource(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	assert.Equal(t, onlyAdmitted, ns.sendDirectly("/validate/enforce", &admissionv1.AdmissionRequest{
		UID: "uid", Operation: admissionv1.Update, Namespace: ns.name, Name: "private", SubResource: "scale",
		Resource: metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
		Object:   runtime.RawExtension{Raw: []byte(`{"kind":"Scale","spec":{"replicas":2}}`)},
	}))
}

func TestAPodInANamespaceLabelledAMomentAgoGetsItsToken(t *testing.T) {
	t.Parallel()
	s := shared(t)
	pod := giteaRunner("runner", s.repository(t)).pod()
	for range 10 {
		ns := s.namespace(t, "ci", enforce)
		created := pod.DeepCopy()
		ns.createAll(created)
		assert.NotEmpty(t, ns.token(created))
	}
}

func TestAReviewOfTinyElementsIsAdmittedUndecoded(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	request := ns.creation(claim("data"))
	request.Object.Raw = []byte(`{"apiVersion":"apps/v1","kind":"StatefulSet","spec":{"volumeClaimTemplates":[{}` +
		strings.Repeat(",{}", 500_000) + `]}}`)
	response := ns.sendDirectly("/validate/enforce", request)
	assert.True(t, response.Allowed)
	assert.Contains(t, strings.Join(response.Warnings, "\n"), "more fields and list entries")
}

func TestASenderThatStallsIsDisconnected(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	sender, err := ns.NewReviewer()
	require.NoError(t, err)
	conn, err := tls.Dial("tcp", ns.Replicas()[0].WebhookAddress, sender.Transport.(*http.Transport).TLSClientConfig)
	require.NoError(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "POST /mutate/enforce HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s",
		1<<20, strings.Repeat(" ", 1<<19))
	require.NoError(t, err)
	assertAdmitted(t, ns.apply(giteaRunner("runner", ns.repository(t)).pod()))

	require.NoError(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Contains(t, string(answer), "the review could not be read")
}
