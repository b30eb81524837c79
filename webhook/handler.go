// Package webhook answers the API server: a review in, a verdict or a JSON patch out.
//
// It registers plain handlers on controller-runtime's webhook server. That
// library's own handler parses a review twice, and turns an error or a panic
// into a denial, which no failure policy can soften.
package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/event"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/runner"
)

// deadline leaves time to answer inside the hooks' timeout of 10 s.
const deadline = 8 * time.Second

// ProbeName is the name of the dry-run objects that doctor sends to find a hook that fails open.
const ProbeName = "runnergate-doctor"

// ProbeAnswer is the warning that a path gives to the probe.
func ProbeAnswer(path string) string { return "runnergate answered on " + path }

// Workloads reads the object behind a Scale, which carries nothing but a count.
type Workloads interface {
	Get(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (*object.Object, error)
}

// Options are what the handlers work with.
type Options struct {
	Policy     *policy.Policy
	Namespaces *Namespaces
	Workloads  Workloads
	Events     *event.Recorder
	Metrics    *Metrics
	Log        logr.Logger
	// Leaving is closed a little before the server stops. See Linger.
	Leaving <-chan struct{}
}

// Register adds a path for each stage and mode, such as /validate/enforce.
func Register(server webhook.Server, options Options) {
	memory := newBudget()
	for _, stage := range []policy.Stage{policy.Mutating, policy.Validating} {
		for _, mode := range []config.Mode{config.Enforce, config.Audit} {
			path := "/" + string(stage) + "/" + string(mode)
			server.Register(path, &handler{Options: options, budget: memory, path: path, stage: stage, mode: mode})
		}
	}
}

// Linger returns a context that ends a little after ctx, for the server to run under.
// The API server keeps connections to a replica that has left the Service, and does not
// retry a review on one that closes under it. So each first gets an answer with "Connection: close".
func Linger(ctx context.Context) context.Context {
	const lingerTime = 2 * time.Second
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(lingerTime, cancel) })
	return later
}

type handler struct {
	Options
	budget *budget
	path   string
	stage  policy.Stage
	mode   config.Mode // that of the path, except in the copy that respond works on
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case <-h.Leaving:
		w.Header().Set("Connection", "close")
	default:
	}
	arrived, receiver := time.Now(), receivers.Get().(*receiver)
	defer receiver.release()
	req, err := receiver.receive(w, r, h.budget, arrived)
	if err != nil {
		h.Log.Error(err, "bad review", "path", h.path)
		http.Error(w, "runnergate: "+err.Error(), cmp.Or(statuses[err], http.StatusBadRequest))
		return
	}
	ctx, cancel := context.WithDeadline(r.Context(), arrived.Add(deadline))
	defer cancel()
	response := h.respond(ctx, req)
	response.UID = req.UID
	w.Header().Set("Content-Type", "application/json")
	// A caller that does not read the answer must not keep the review's memory.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(sendTime))
	answer := admissionv1.AdmissionReview{TypeMeta: reviewType, Response: response}
	if err := json.NewEncoder(w).Encode(answer); err != nil {
		h.Log.Error(err, "the answer could not be sent", "path", h.path)
	}
}

// respond reviews a request in the mode of its namespace. A request that the hooks would not
// have sent is admitted with nothing else in the answer, and has no effect.
func (h handler) respond(ctx context.Context, req *request) *admissionv1.AdmissionResponse {
	mode, err := h.Namespaces.mode(ctx, req.Namespace, h.mode)
	if err != nil {
		return h.admitUnchecked(req, fmt.Errorf("the namespace's mode could not be read: %w", err))
	}
	if mode == "" || req.SubResource != "" && !req.scalesWorkload() {
		return &admissionv1.AdmissionResponse{Allowed: true}
	}
	h.mode = mode
	response, err := h.review(ctx, req)
	if err != nil {
		return h.admitUnchecked(req, err)
	}
	return response
}

// review returns an error, never a denial, for any fault of runnergate's own.
func (h *handler) review(ctx context.Context, req *request) (response *admissionv1.AdmissionResponse, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			h.Log.Error(fmt.Errorf("%v", cause), "panic in a review", "stack", string(debug.Stack()))
			err = errors.New("an internal error, which is in runnergate's log")
		}
	}()
	if req.unreadable != nil {
		return nil, req.unreadable
	}
	if req.DryRun && req.Name == ProbeName {
		return &admissionv1.AdmissionResponse{Allowed: true, Warnings: []string{ProbeAnswer(h.path)}}, nil
	}
	judged, err := h.toJudge(ctx, req)
	if err != nil {
		return nil, err
	}
	var verdict policy.Evaluation
	if judged.Workload != nil {
		verdict = h.Policy.Admit(ctx, judged)
	}
	return h.answer(req, verdict)
}

// toJudge returns a request with no workload for anything that is always admitted.
func (h *handler) toJudge(ctx context.Context, req *request) (policy.Request, error) {
	judged := policy.Request{Stage: h.stage, Mode: h.mode, DryRun: req.DryRun}
	req.Object.Metadata.Namespace = req.Namespace // the object may name another
	switch {
	case req.Operation == admissionv1.Create && req.SubResource == "":
		judged.Workload = runner.Read(&req.Object)
	case req.Operation == admissionv1.Update && req.SubResource == "":
		judged.Workload, judged.Change = runner.Read(&req.Object), req.change
	case req.Operation == admissionv1.Update && req.SubResource == "scale" && h.stage == policy.Validating:
		scaled, err := h.Workloads.Get(ctx, schema.GroupVersionResource(req.Resource), req.Namespace, req.Name)
		if err != nil {
			return judged, fmt.Errorf("the workload being scaled could not be read: %w", err)
		}
		replicas := ptr.Deref(req.Object.Spec.Replicas, 0)
		change := object.Change{Grows: replicas > scaled.Capacity()}
		scaled.Spec.Replicas = &replicas
		judged.Workload, judged.Change = runner.Read(scaled), func() (object.Change, error) { return change, nil }
	}
	return judged, nil
}
