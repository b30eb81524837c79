package webhook

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/object"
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
	Object      object.Object               `json:"object"`
	OldObject   object.Unread               `json:"oldObject"`

	body       []byte
	unreadable error // why the request has only a uid and a namespace
}

var scalable = []string{"deployments", "statefulsets", "replicasets"}

// scalesWorkload reports whether the request is one that the scale hook sends. Its resource goes into a URL.
func (r *request) scalesWorkload() bool {
	return r.SubResource == "scale" && r.Resource.Group == "apps" && r.Resource.Version == "v1" &&
		slices.Contains(scalable, r.Resource.Resource)
}

func decodeRequest(body []byte) (*request, error) {
	var whole review[request]
	if err := json.Unmarshal(body, &whole, decoding); err != nil {
		if !jsontext.Value(body).IsValid(decoding) {
			return nil, invalidReview(object.DecodeError(err))
		}
		return unreadableRequest(body, object.DecodeError(err))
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

// unreadableRequest lets an object that runnergate cannot read be admitted, instead of failing the call.
// The start of a review is enough, since the API server sends the uid and the namespace before the object.
func unreadableRequest(start []byte, cause error) (*request, error) {
	var bare review[struct {
		UID       types.UID `json:"uid"`
		Namespace string    `json:"namespace"`
	}]
	_ = json.Unmarshal(start, &bare, decoding) // keeps what it has read before an error
	if bare.Request == nil || bare.Request.UID == "" {
		return nil, invalidReview(cause)
	}
	return &request{UID: bare.Request.UID, Namespace: bare.Request.Namespace, unreadable: cause}, nil
}

func invalidReview(cause error) error {
	return fmt.Errorf("the body is not a valid AdmissionReview: %w", cause)
}

// change compares the old object with the new.
func (r *request) change() (object.Change, error) {
	var both review[struct {
		Object    jsontext.Value `json:"object"`
		OldObject jsontext.Value `json:"oldObject"`
	}]
	if err := json.Unmarshal(r.body, &both, decoding); err != nil {
		return object.Change{}, err
	}
	return object.Compare(both.Request.OldObject, both.Request.Object)
}
