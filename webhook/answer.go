package webhook

import (
	"encoding/json"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/inject"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
)

// answer carries out a verdict or, in audit mode, only reports it.
func (h *handler) answer(req *request, v policy.Evaluation) (*admissionv1.AdmissionResponse, error) {
	response, outcome := &admissionv1.AdmissionResponse{Allowed: true}, allowed
	switch {
	case h.mode == config.Audit && v.Has(rule.Deny):
		outcome = wouldDeny
	case h.mode == config.Audit:
	case v.Has(rule.Deny):
		// Always 403: on 409 or 422, a forced apply deletes the live object.
		response.Allowed, outcome = false, denied
		response.Result = &metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
			Message: report.Denial(v.Findings()),
		}
	case v.Has(rule.Mutate):
		patch, err := patchOf(v.Findings())
		if err != nil {
			return nil, err
		}
		response.Patch, response.PatchType, outcome = patch, new(admissionv1.PatchTypeJSONPatch), patched
	}
	h.Metrics.countAdmission(h, req, outcome)
	h.announce(req, v, response, outcome)
	return response, nil
}

func patchOf(findings []rule.Finding) ([]byte, error) {
	var operations []inject.Operation
	for _, f := range findings {
		operations = append(operations, f.Patch...)
	}
	return json.Marshal(operations)
}

// announce makes each finding known. Flux, Argo CD and controllers hide warnings, hence the other channels.
func (h *handler) announce(req *request, v policy.Evaluation, response *admissionv1.AdmissionResponse, how outcome) {
	audit := h.mode == config.Audit
	var warnings []string
	for _, result := range v.Results {
		for _, f := range result.Findings {
			h.Metrics.countFinding(h, f)
			if !audit && f.Action == rule.Mutate && result.Rule.Requested {
				continue
			}
			warning := report.Warning(f, audit)
			warnings = append(warnings, warning)
			annotate(response, f.Rule, warning)
			if audit || f.Action != rule.Deny {
				response.Warnings = append(response.Warnings, warning)
			}
			if !req.DryRun && (audit || byController(v.Subject) || v.Subject.KeyError != nil) {
				h.Events.Warning(audience(v.Subject), f.Rule, report.Note(f, audit))
			}
		}
	}
	if len(warnings) > 0 {
		about := v.Subject.Reference()
		h.Log.Info("verdict", "result", string(how), "mode", string(h.mode), "dryRun", req.DryRun,
			"kind", about.Kind, "namespace", about.Namespace, "name", about.Name, "findings", warnings)
	}
}

// byController reports whether a controller made the request, so that nobody sees its warnings.
func byController(s *facts.Subject) bool {
	return s.IsChild() || s.IsClaim() && s.ClaimUsers.Other != ""
}

func annotate(response *admissionv1.AdmissionResponse, ruleID, warning string) {
	if response.AuditAnnotations == nil {
		response.AuditAnnotations = map[string]string{}
	}
	if earlier := response.AuditAnnotations[ruleID]; earlier != "" {
		if len(earlier) > maxAnnotationBytes {
			return
		}
		warning = earlier + "; " + warning
	}
	response.AuditAnnotations[ruleID] = warning
}

const maxAnnotationBytes = 2048

// audience is the object that an Event goes on. A controller's pod has no name or uid yet.
func audience(s *facts.Subject) corev1.ObjectReference {
	if owner := s.Metadata.Controller(); owner != nil && s.Kind == object.KindPod {
		return corev1.ObjectReference{
			APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: s.Metadata.Namespace, Name: owner.Name, UID: owner.UID,
		}
	}
	return s.Reference()
}

// admitUnchecked is the answer when runnergate could not decide.
func (h *handler) admitUnchecked(req *request, cause error) *admissionv1.AdmissionResponse {
	h.Log.Error(cause, "admitted without a check", "path", h.path,
		"kind", req.Object.Kind, "namespace", req.Namespace, "name", req.Name)
	h.Metrics.countAdmission(h, req, failed)
	warning := "runnergate admitted this without checking it: " + phrase.Line(strings.TrimSpace(cause.Error()))
	return &admissionv1.AdmissionResponse{Allowed: true, Warnings: []string{warning}}
}
