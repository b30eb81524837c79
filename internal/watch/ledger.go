package watch

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/scan"
)

const (
	eventsPerSecond = 100
	eventBurst      = 20
)

// objectKey leaves out the uid, as the gauge's labels do.
type objectKey struct{ namespace, kind, name string }

func keyOf(o corev1.ObjectReference) objectKey { return objectKey{o.Namespace, o.Kind, o.Name} }

type findingKey struct {
	rule string
	objectKey
}

// openFinding has its action outside the key, so that a finding whose action changes stays one finding.
type openFinding struct {
	about  corev1.ObjectReference
	action rule.Action
}

func (k findingKey) labels(f openFinding) []string {
	return []string{k.rule, k.namespace, k.kind, k.name, string(f.action)}
}

// ledger remembers the findings that have begun and not ended.
type ledger struct {
	Options
	open  map[findingKey]openFinding
	gauge *prometheus.GaugeVec
	// pace spreads out a first scan's Events. The recorder sends all at once, and drops those past a thousand.
	pace *rate.Limiter
}

func newLedger(options Options) *ledger {
	return &ledger{
		Options: options,
		open:    map[findingKey]openFinding{},
		pace:    rate.NewLimiter(eventsPerSecond, eventBurst),
		gauge: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "runnergate_finding",
			Help: "1 for as long as a rule finds something wrong with a live object. Action deny: it would be refused.",
		}, []string{"rule", "namespace", "kind", "name", "action"}),
	}
}

// update begins and ends findings. One whose result is unknown stays as it was.
func (l *ledger) update(ctx context.Context, scanned *scan.Result) {
	lasting := map[findingKey]bool{}
	for _, e := range scanned.Evaluations {
		about := e.Subject.Reference()
		for _, result := range e.Results {
			key := findingKey{result.Rule.ID, keyOf(about)}
			earlier, isOpen := l.open[key]
			if result.Outcome == rule.Fail {
				if f := report.Worst(result.Findings); !isOpen || earlier.about.UID != about.UID || earlier.action != f.Action {
					l.begin(ctx, key, f)
				}
			}
			if result.Outcome == rule.Fail || result.Outcome == rule.Unknown && isOpen {
				lasting[key] = true
			}
		}
	}
	l.endAllBut(ctx, lasting, scanned)
}

func (l *ledger) endAllBut(ctx context.Context, lasting map[findingKey]bool, scanned *scan.Result) {
	for key, f := range l.open {
		if lasting[key] || scanned.Forbidden(key.kind) {
			l.gauge.WithLabelValues(key.labels(f)...).Set(1)
		} else {
			l.end(ctx, key, f)
		}
	}
}

func (l *ledger) begin(ctx context.Context, key findingKey, f rule.Finding) {
	if earlier, isOpen := l.open[key]; isOpen && earlier.action != f.Action {
		l.gauge.DeleteLabelValues(key.labels(earlier)...)
	}
	l.open[key] = openFinding{f.Object, f.Action}
	l.gauge.WithLabelValues(key.labels(l.open[key])...).Set(1)
	_ = l.pace.Wait(ctx) // past the deadline, send it at once
	l.Events.Warning(f.Object, f.Rule, report.EventNote(f))
	l.Log.Info("finding", "rule", f.Rule, "kind", key.kind, "namespace", key.namespace, "name", key.name,
		"action", f.Action, "message", f.Message, "remedy", f.Remedy)
}

func (l *ledger) end(ctx context.Context, key findingKey, f openFinding) {
	delete(l.open, key)
	l.gauge.DeleteLabelValues(key.labels(f)...)
	_ = l.pace.Wait(ctx)
	l.Events.Normal(f.about, key.rule, "this is no longer found")
	l.Log.Info("finding ended", "rule", key.rule, "kind", key.kind, "namespace", key.namespace, "name", key.name)
}
