package sandbox

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
)

const maxIdleReviewers = 256

// Reviewer calls a replica as the API server would. It is for tests that must
// choose the replica, or that need more reviews than an API server can afford.
type Reviewer struct{ http.Client }

// NewReviewer returns one that trusts the sandbox's authority.
func (s *Sandbox) NewReviewer() (*Reviewer, error) {
	authority, err := os.ReadFile(filepath.Join(s.CertDir, "ca.crt"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	return &Reviewer{http.Client{Transport: &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: roots, ServerName: Name + "." + Namespace + ".svc"},
		MaxIdleConnsPerHost: maxIdleReviewers,
	}}}, err
}

// Review asks about the creation of a pod, on a path such as /mutate/enforce.
func (r *Reviewer) Review(
	ctx context.Context, replica *Replica, path string, pod *corev1.Pod,
) (*admissionv1.AdmissionResponse, error) {
	body, err := json.Marshal(creationOf(*pod))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+replica.WebhookAddress+path,
		bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := r.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer admissionv1.AdmissionReview
	if json.NewDecoder(response.Body).Decode(&answer) != nil || answer.Response == nil {
		return nil, fmt.Errorf("%s: %s with no review", path, response.Status)
	}
	return answer.Response, nil
}

func creationOf(pod corev1.Pod) admissionv1.AdmissionReview {
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	return admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID:       uuid.NewUUID(),
			Kind:      metav1.GroupVersionKind(pod.GroupVersionKind()),
			Resource:  metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
			Operation: admissionv1.Create,
			Namespace: pod.Namespace,
			Name:      pod.Name,
			Object:    runtime.RawExtension{Object: &pod},
		},
	}
}
