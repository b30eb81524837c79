package webhook

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/rule"
)

// outcome is how a review ended.
type outcome string

const (
	allowed   outcome = "allowed"
	patched   outcome = "patched"
	denied    outcome = "denied"
	wouldDeny outcome = "would-deny"
	failed    outcome = "error"
)

// Metrics counts reviews and findings. No label takes its values from a request.
type Metrics struct {
	admissions *prometheus.CounterVec
	findings   *prometheus.CounterVec
}

// NewMetrics registers the counters.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		admissions: counter("runnergate_admissions_total", "Reviews answered, dry runs included.",
			"mode", "stage", "kind", "result"),
		findings: counter("runnergate_findings_total", "Findings at admission. In audit mode the action was not taken.",
			"rule", "action", "mode"),
	}
}

func (m *Metrics) countAdmission(h *handler, req *request, result outcome) {
	kind := "Other"
	if o := &req.Object; o.IsClaim() || o.Kind == "Scale" || object.KindOf(o.APIVersion, o.Kind) != nil {
		kind = o.Kind
	}
	m.admissions.WithLabelValues(string(h.mode), string(h.stage), kind, string(result)).Inc()
}

func (m *Metrics) countFinding(h *handler, f rule.Finding) {
	m.findings.WithLabelValues(f.Rule, string(f.Action), string(h.mode)).Inc()
}
