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

func (k findingKey) labels() []string { return []string{k.rule, k.namespace, k.kind, k.name} }

// ledger remembers the findings that have begun and not ended.
type ledger struct {
	Options
	open  map[findingKey]corev1.ObjectReference
	gauge *prometheus.GaugeVec
	// pace spreads out a first scan's Events. The recorder sends all at once, and drops those past a thousand.
	pace *rate.Limiter
}

func newLedger(options Options) *ledger {
	return &ledger{
		Options: options,
		open:    map[findingKey]corev1.ObjectReference{},
		pace:    rate.NewLimiter(eventsPerSecond, eventBurst),
		gauge: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "runnergate_finding",
			Help: "1 for as long as a rule finds something wrong with a live object.",
		}, []string{"rule", "namespace", "kind", "name"}),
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
			if result.Outcome == rule.Fail && (!isOpen || earlier.UID != about.UID) {
				l.begin(ctx, key, result.Findings[0])
			}
			if result.Outcome == rule.Fail || result.Outcome == rule.Unknown && isOpen {
				lasting[key] = true
			}
		}
	}
	for key, about := range l.open {
		if lasting[key] || scanned.Forbidden(key.kind) {
			l.gauge.WithLabelValues(key.labels()...).Set(1)
		} else {
			l.end(ctx, key, about)
		}
	}
}

func (l *ledger) begin(ctx context.Context, key findingKey, f rule.Finding) {
	l.open[key] = f.Object
	_ = l.pace.Wait(ctx) // past the deadline, send it at once
	l.Events.Warning(f.Object, f.Rule, report.EventNote(f))
	l.Log.Info("finding", "rule", f.Rule, "kind", key.kind, "namespace", key.namespace, "name", key.name,
		"message", f.Message, "remedy", f.Remedy)
}

func (l *ledger) end(ctx context.Context, key findingKey, object corev1.ObjectReference) {
	delete(l.open, key)
	l.gauge.DeleteLabelValues(key.labels()...)
	_ = l.pace.Wait(ctx)
	l.Events.Normal(object, key.rule, "this is no longer found")
	l.Log.Info("finding ended", "rule", key.rule, "kind", key.kind, "namespace", key.namespace, "name", key.name)
}
