package watch

import (
	"context"
	"slices"

	"golang.org/x/time/rate"

	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
)

const (
	// eventsPerPass keeps a first scan of a large cluster from delaying the repairs and the next scan.
	// It also bounds memory, since the recorder keeps each Event for minutes.
	eventsPerPass = 500
	// The recorder sends all that it is given at once, so the Events are spread out.
	eventsPerSecond = 100
	eventBurst      = 20
)

// announce sends the Events of findings that have begun, the most serious first, and then of those that have ended.
// What does not fit in this pass is left for the next.
func (l *ledger) announce(ctx context.Context, begun []*rule.Finding) {
	pace, left := rate.NewLimiter(eventsPerSecond, eventBurst), eventsPerPass
	maySend := func() bool {
		left--
		return left >= 0 && pace.Wait(ctx) == nil
	}
	slices.SortStableFunc(begun, report.WorstFirst)
	for _, f := range begun {
		if !maySend() {
			return
		}
		l.Events.Warning(f.Object, f.Rule, report.EventNote(*f))
		key := findingKey{f.Rule, keyOf(f.Object)}
		open := l.open[key]
		open.announced = true
		l.open[key] = open
	}
	for key, about := range l.ended {
		if !maySend() {
			return
		}
		l.Events.Normal(about, key.rule, "this is no longer found")
		delete(l.ended, key)
	}
}
