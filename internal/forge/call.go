package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"runnergate.io/runnergate/internal/forge/flight"
	"runnergate.io/runnergate/internal/scope"
)

const (
	maxUnseenCalls, maxKnownCalls = 32, 64 // with the background calls, GitHub's limit of 100 concurrent requests
	unseenBurst, unseenPerSecond  = 1000, 50
	// maxQueueing leaves a call that had to wait enough time to be answered.
	maxQueueing = 2 * time.Second

	// After this many timeouts of one call, or of different calls in a row, calls are still made, so that a recovery
	// is seen at once, but they are waited for only during their first shortWait.
	timeoutsOfCall, timeoutsOfForge = 2, 3
	shortWait                       = 250 * time.Millisecond
	// After this many other failures, a call is made only once in retryInterval.
	failuresBeforeBackoff = 3
	retryInterval         = time.Second
	// Failures further apart than this are not counted together.
	failureWindow = 30 * time.Second
)

// callKey identifies calls that have the same answer. Under the zero key are the timeouts of the whole forge.
type callKey struct {
	kind    string // a metric label
	scope   scope.Scope
	id      int64
	version string
}

// result is the last answer to a call, and its failures since then.
type result struct {
	value   any
	askedAt time.Time

	err                error
	failedAt           time.Time
	failures, timeouts int
}

// call is a call whose answer is cached, and shared among concurrent callers.
type call struct {
	key      callKey
	priority Priority
	usable   func(result) bool // whether a cached answer is good enough
	send     func(context.Context) (any, error)
}

func ask[V any](ctx context.Context, m *member, c call) (V, error) {
	ctx, cancel := context.WithTimeout(ctx, Deadline)
	defer cancel()
	value, joined, err := m.join(ctx, c, fmt.Sprint(c.key))
	switch {
	case joined && errors.Is(err, scope.ErrMissing):
		// That call began before this one, and perhaps before the scope was created.
		value, _, err = m.join(ctx, c, fmt.Sprint(c.key))
	case joined && c.priority < KnownCheck && CauseOf(err) == Deferred:
		// That call may have had a lower priority.
		value, _, err = m.join(ctx, c, fmt.Sprint(c.key, c.priority))
	}
	typed, _ := value.(V)
	return typed, err
}

// join waits for the call that is running under a name, and starts it if there is none.
func (m *member) join(ctx context.Context, c call, name string) (value any, joined bool, err error) {
	last := m.last(c.key)
	if last.failures >= failuresBeforeBackoff && last.timeouts == 0 && m.now().Sub(last.failedAt) < retryInterval {
		return nil, false, last.err
	}
	began, joined := m.started.Load(c.key)
	if last.timeouts >= timeoutsOfCall || m.last(callKey{}).timeouts >= timeoutsOfForge {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, cmp.Or(began, any(time.Now())).(time.Time).Add(shortWait))
		defer cancel()
	}
	value, err = flight.Share(ctx, &m.shared, name, Deadline, func(ctx context.Context) (any, error) {
		if latest := m.last(c.key); c.usable(latest) { // another call has just ended
			return latest.value, nil
		}
		m.started.Store(c.key, time.Now())
		defer m.started.Delete(c.key)
		askedAt := m.now()
		value, err := m.send(ctx, c)
		m.record(c.key, result{value: value, askedAt: askedAt}, err)
		return value, err
	})
	return value, joined, sanitize(err)
}

// send makes a call when the limits allow it, and counts it.
func (m *member) send(ctx context.Context, c call) (value any, err error) {
	defer func() {
		err = sanitize(err)
		label := cmp.Or(CauseOf(err), "ok")
		if errors.Is(err, scope.ErrMissing) {
			label = "missing"
		}
		m.requests.WithLabelValues(m.Name, c.key.kind, string(label)).Inc()
	}()
	slots, err := m.awaitTurn(ctx, c.priority)
	if err != nil {
		return nil, ErrDeferred
	}
	defer slots.Release(1)
	err = flight.Recover(ctx, func() error { value, err = c.send(ctx); return err })
	return value, err
}

// awaitTurn takes one of the slots that it returns. No admission waits for a background call, so that
// may queue for as long as ctx allows.
func (m *member) awaitTurn(ctx context.Context, p Priority) (slots *semaphore.Weighted, err error) {
	queueing, cancel := context.WithTimeout(ctx, maxQueueing)
	defer cancel()
	switch {
	case p == Background:
		queueing, slots, err = ctx, m.backgroundSlots, m.backgroundRate.Wait(ctx)
	case p.Known():
		slots = m.knownSlots
	default:
		slots, err = m.unseenSlots, Pace(queueing, m.unseenRate, 0)
	}
	if err != nil {
		return nil, err
	}
	return slots, slots.Acquire(queueing, 1)
}

// Pace waits for the limiter, or returns ErrDeferred at once if that would take too long. A caller with a head start
// goes that much earlier than one without.
func Pace(ctx context.Context, limiter *rate.Limiter, headStart time.Duration) error {
	wait := time.Duration((1 - limiter.Tokens()) / float64(limiter.Limit()) * float64(time.Second))
	if wait-headStart > maxQueueing*3/4 {
		return ErrDeferred
	}
	select {
	case <-time.After(limiter.Reserve().Delay() - headStart):
		return nil
	case <-ctx.Done():
		return ErrDeferred
	}
}

// last returns what is cached for a call, without counting failures that are too old.
func (m *member) last(key callKey) result {
	r, _ := m.results.GetIfPresent(key)
	if m.now().Sub(r.failedAt) >= failureWindow {
		r.failures, r.timeouts = 0, 0
	}
	return r
}

func (m *member) record(key callKey, answer result, err error) {
	if CauseOf(err) == Deferred {
		return // the forge was not asked
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	last, whole := m.last(key), m.last(callKey{})
	if CauseOf(err) == Timeout {
		if last.timeouts++; last.timeouts == 1 {
			whole.timeouts++
		}
	} else {
		last.timeouts, whole.timeouts = 0, 0
	}
	m.results.Set(callKey{}, result{timeouts: whole.timeouts, failedAt: m.now()})
	switch {
	case err == nil:
		m.results.Set(key, answer)
	case errors.Is(err, scope.ErrMissing):
		m.results.Invalidate(key)
	default:
		last.err, last.failedAt, last.failures = err, m.now(), last.failures+1
		m.results.Set(key, last)
	}
}
