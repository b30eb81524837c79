package forge

import (
	"context"
	"errors"
	"time"

	"github.com/maypok86/otter/v2"

	"runnergate.io/runnergate/internal/forge/flight"
	"runnergate.io/runnergate/internal/scope"
)

const (
	// A call that keeps timing out is still made, so that the forge's recovery
	// is seen at once, but nobody waits for it longer than shortWait.
	timeoutsToTrip = 2
	shortWait      = 250 * time.Millisecond
	// A call that keeps failing quickly is made once in retryAfter.
	failuresToRest = 3
	retryAfter     = time.Second
	// Failures further apart than this say nothing about each other.
	failureMemory = 30 * time.Second
)

// errAnswered is how work says that another call has just filled the cache.
var errAnswered = errors.New("answered from the cache")

// subject is what a call is about.
type subject struct {
	scope   scope.Scope
	id      int64
	version string
	urgent  bool // keeps a call for a token apart from a check that was deferred
}

// streak is a run of failed calls about one subject.
type streak struct {
	failures, timeouts int
	last               error
	at                 time.Time
}

// caller makes one kind of call to one forge, shared among all who ask.
type caller[V any] struct {
	gate    *gate
	name    string
	flights flight.Group[subject, V]
	streaks *otter.Cache[subject, streak]
}

func newCaller[V any](g *gate, name string) *caller[V] {
	return &caller[V]{gate: g, name: name, streaks: NewCache[subject, streak]()}
}

func (c *caller[V]) ask(ctx context.Context, about subject, p Purpose, work func(context.Context) (V, error)) (V, error) {
	ctx, cancel := context.WithTimeout(WithPurpose(ctx, p), Deadline)
	defer cancel()
	value, joined, err := c.join(ctx, about, work)
	switch {
	case joined && errors.Is(err, scope.ErrMissing):
		// That call began before this question, and perhaps before the scope was made.
		value, _, err = c.join(ctx, about, work)
	case joined && p.Minting && CauseOf(err) == Deferred:
		about.urgent = true
		value, _, err = c.join(ctx, about, work)
	}
	return value, err
}

func (c *caller[V]) join(ctx context.Context, about subject, work func(context.Context) (V, error)) (value V, joined bool, err error) {
	past := c.streak(about)
	if past.failures >= failuresToRest && CauseOf(past.last) != Timeout && c.gate.now().Sub(past.at) < retryAfter {
		return value, false, past.last
	}
	call, joined := c.flights.Join(ctx, about, Deadline, func(ctx context.Context) (V, error) {
		return c.call(ctx, about, work)
	})
	if past.timeouts >= timeoutsToTrip || c.gate.hung() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, call.Began.Add(shortWait))
		defer cancel()
	}
	value, err = call.Wait(ctx)
	return value, joined, Plain(err)
}

func (c *caller[V]) call(ctx context.Context, about subject, work func(context.Context) (V, error)) (value V, err error) {
	leave, err := c.gate.enter(ctx)
	if err == nil {
		defer leave()
		value, err = work(ctx)
	}
	if errors.Is(err, errAnswered) {
		return value, nil
	}
	err = Plain(err)
	c.gate.record(c.name, about.scope, err)
	c.remember(about, err)
	return value, err
}

func (c *caller[V]) streak(about subject) streak {
	if past, ok := c.streaks.GetIfPresent(about); ok && c.gate.now().Sub(past.at) < failureMemory {
		return past
	}
	return streak{}
}

func (c *caller[V]) remember(about subject, err error) {
	past := c.streak(about)
	next := streak{failures: past.failures + 1, last: err, at: c.gate.now()}
	switch CauseOf(err) {
	case "":
		c.streaks.Invalidate(about)
	case Deferred:
	case Timeout:
		next.timeouts = past.timeouts + 1
		c.streaks.Set(about, next)
	default:
		c.streaks.Set(about, next)
	}
}
