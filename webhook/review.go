package webhook

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/runner"
)

const (
	// maxReviewBytes holds two objects of etcd's largest size, with every byte escaped.
	maxReviewBytes = 24 << 20
	maxPooledBytes = 256 << 10
)

var reviewType = metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}

// Tracking the names of every object that is skipped would be a large part of decoding.
var decoding = jsontext.AllowDuplicateNames(true)

// review is an AdmissionReview with its request as R.
type review[R any] struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Request    *R     `json:"request"`
}

// request is what a verdict depends on. The old object is left unread: it is half
// of an update, and only matters when there is something to deny.
type request struct {
	UID         types.UID                   `json:"uid"`
	Resource    metav1.GroupVersionResource `json:"resource"`
	SubResource string                      `json:"subResource"`
	Namespace   string                      `json:"namespace"`
	Name        string                      `json:"name"`
	Operation   admissionv1.Operation       `json:"operation"`
	DryRun      bool                        `json:"dryRun"`
	Object      runner.Object               `json:"object"`
	OldObject   runner.Unread               `json:"oldObject"`

	body       []byte
	unreadable error // why the request has only a uid and a namespace
}

var scalable = []string{"deployments", "statefulsets", "replicasets"}

// scalesWorkload reports whether the request is one that the scale hook sends. Its resource goes into a URL.
func (r *request) scalesWorkload() bool {
	return r.SubResource == "scale" && r.Resource.Group == "apps" && r.Resource.Version == "v1" &&
		slices.Contains(scalable, r.Resource.Resource)
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func release(buffer *bytes.Buffer) {
	if buffer.Cap() <= maxPooledBytes {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// readRequest decodes a review in one pass. On an error it returns the HTTP status to answer with.
func readRequest(w http.ResponseWriter, r *http.Request, buffer *bytes.Buffer) (*request, int, error) {
	if r.Method != http.MethodPost {
		return nil, http.StatusMethodNotAllowed, errors.New("an AdmissionReview must be sent with POST")
	}
	if _, err := buffer.ReadFrom(http.MaxBytesReader(w, r.Body, maxReviewBytes)); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("the review is over the limit of %d MiB", maxReviewBytes>>20)
		}
		return nil, http.StatusBadRequest, fmt.Errorf("the review could not be read: %w", err)
	}
	req, err := decodeRequest(buffer.Bytes())
	return req, http.StatusBadRequest, err
}

func decodeRequest(body []byte) (*request, error) {
	var whole review[request]
	if err := json.Unmarshal(body, &whole, decoding); err != nil {
		return decodeUID(body, err)
	}
	switch {
	case whole.APIVersion != reviewType.APIVersion || whole.Kind != reviewType.Kind:
		return nil, errors.New("the body is not an AdmissionReview of " + reviewType.APIVersion)
	case whole.Request == nil || whole.Request.UID == "":
		return nil, errors.New("the review has no request.uid")
	}
	whole.Request.body = body
	return whole.Request, nil
}

// decodeUID lets an object that runnergate cannot read be admitted, not fail the call.
func decodeUID(body []byte, cause error) (*request, error) {
	var bare review[struct {
		UID       types.UID `json:"uid"`
		Namespace string    `json:"namespace"`
	}]
	if err := json.Unmarshal(body, &bare, decoding); err != nil || bare.Request == nil || bare.Request.UID == "" {
		return nil, fmt.Errorf("the body is not a valid AdmissionReview: %w", runner.DecodeError(cause))
	}
	return &request{UID: bare.Request.UID, Namespace: bare.Request.Namespace, unreadable: runner.DecodeError(cause)}, nil
}

// change compares the old object with the new.
func (r *request) change() (runner.Change, error) {
	var both review[struct {
		Object    jsontext.Value `json:"object"`
		OldObject jsontext.Value `json:"oldObject"`
	}]
	if err := json.Unmarshal(r.body, &both, decoding); err != nil {
		return runner.Change{}, err
	}
	return runner.Compare(both.Request.OldObject, both.Request.Object)
}
