package watch

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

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

func (l *ledger) update(ctx context.Context, result *scan.Result) {
	undecided := undecidedIn(result)
	found := map[findingKey]bool{}
	for _, f := range slices.Concat(result.Findings...) {
		key := findingKey{f.Rule, keyOf(f.Object)}
		// A rule of admission that lacks an answer warns that it does. That is no news about the object.
		isShrug := f.Action == rule.Warn && undecided(key) && rule.Named(f.Rule).Needs&rule.Pods == 0
		if found[key] || isShrug {
			continue
		}
		found[key] = true
		if earlier, isOpen := l.open[key]; !isOpen || earlier.UID != f.Object.UID {
			l.begin(ctx, key, f)
		}
	}
	for key, object := range l.open {
		if !found[key] && !undecided(key) {
			l.end(ctx, key, object)
		} else {
			l.gauge.WithLabelValues(key.labels()...).Set(1)
		}
	}
}

// restingOnLogs returns the objects with an open finding that a log can show.
func (l *ledger) restingOnLogs() map[types.UID]bool {
	objects := map[types.UID]bool{}
	for key, object := range l.open {
		if rule.Named(key.rule).Needs&rule.Logs != 0 {
			objects[object.UID] = true
		}
	}
	return objects
}

// undecidedIn returns a test for whether the scan lacked something that a finding depends on.
func undecidedIn(result *scan.Result) func(findingKey) bool {
	unknown := map[objectKey]rule.Facts{}
	for _, s := range result.Subjects {
		facts := s.Unknown
		if facts&rule.Forge != 0 {
			facts |= rule.Config // a grant is checked against the name that the forge gives
		}
		unknown[keyOf(s.Reference())] = facts
	}
	return func(key findingKey) bool {
		return result.UnseenKinds[key.kind] || rule.Named(key.rule).Needs&unknown[key.objectKey] != 0
	}
}

func (l *ledger) begin(ctx context.Context, key findingKey, f rule.Finding) {
	l.open[key] = f.Object
	_ = l.pace.Wait(ctx) // if time is up, tell at once
	l.Events.Warning(f.Object, f.Rule, report.EventNote(f))
	l.Log.Info("finding", "rule", f.Rule, "kind", key.kind, "namespace", key.namespace, "name", key.name, "message", f.Message, "remedy", f.Remedy)
}

func (l *ledger) end(ctx context.Context, key findingKey, object corev1.ObjectReference) {
	delete(l.open, key)
	l.gauge.DeleteLabelValues(key.labels()...)
	_ = l.pace.Wait(ctx)
	l.Events.Normal(object, key.rule, "this is no longer found")
	l.Log.Info("finding ended", "rule", key.rule, "kind", key.kind, "namespace", key.namespace, "name", key.name)
}
