package forge

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"runnergate.io/runnergate/internal/scope"
)

const (
	laneWidth = 32 // three lanes stay under GitHub's 100 concurrent requests
	// Anyone with a wildcard grant can make up names without end, so scopes
	// that have not been seen to exist are asked about at a bounded rate.
	strangerBurst = 1000
	strangerRate  = 50
	// maxQueueing leaves a call that had to wait the time to be answered.
	maxQueueing = 2 * time.Second
	// scopesToTrip different scopes must time out in a row for a forge to count as hung.
	scopesToTrip = 3
)

// gate bounds the traffic to one forge, and notices when the whole of it hangs.
type gate struct {
	now      func() time.Time
	requests *prometheus.CounterVec

	strangers, known, minting chan struct{}
	strangerPace              *rate.Limiter

	mu       sync.Mutex
	timedOut []scope.Scope // since the last answer
	lastAt   time.Time
}

func newGate(now func() time.Time, requests *prometheus.CounterVec) *gate {
	return &gate{
		now:          now,
		requests:     requests,
		strangers:    make(chan struct{}, laneWidth),
		known:        make(chan struct{}, laneWidth),
		minting:      make(chan struct{}, laneWidth),
		strangerPace: rate.NewLimiter(strangerRate, strangerBurst),
	}
}

// enter waits for room in the lane of the call's purpose.
func (g *gate) enter(ctx context.Context) (leave func(), err error) {
	p := PurposeOf(ctx)
	ctx, cancel := context.WithTimeout(ctx, maxQueueing)
	defer cancel()
	lane := g.known
	switch {
	case !p.Known:
		lane = g.strangers
		if err := Pace(ctx, g.strangerPace, 0); err != nil {
			return nil, err
		}
	case p.Minting:
		lane = g.minting
	}
	select {
	case lane <- struct{}{}:
		return func() { <-lane }, nil
	case <-ctx.Done():
		return nil, ErrDeferred
	}
}

// Pace waits for a turn, or returns ErrDeferred at once if that is too far off.
// A caller with credit goes that much ahead of those with none.
func Pace(ctx context.Context, limiter *rate.Limiter, credit time.Duration) error {
	now := time.Now()
	tokensOwed := 1 - limiter.TokensAt(now)
	if time.Duration(tokensOwed/float64(limiter.Limit())*float64(time.Second))-credit > maxQueueing*3/4 {
		return ErrDeferred
	}
	delay := limiter.ReserveN(now, 1).DelayFrom(now) - credit
	if delay <= 0 {
		return nil
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ErrDeferred
	}
}

func (g *gate) hung() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.timedOut) >= scopesToTrip && g.now().Sub(g.lastAt) < failureMemory
}

func (g *gate) record(call string, about scope.Scope, err error) {
	g.requests.WithLabelValues(call, resultOf(err)).Inc()
	g.mu.Lock()
	defer g.mu.Unlock()
	switch cause := CauseOf(err); {
	case cause == Deferred:
		return
	case cause != Timeout:
		g.timedOut = nil
		return
	case g.now().Sub(g.lastAt) >= failureMemory:
		g.timedOut = nil
	}
	g.lastAt = g.now()
	if len(g.timedOut) < scopesToTrip && !slices.Contains(g.timedOut, about) {
		g.timedOut = append(g.timedOut, about)
	}
}

func resultOf(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, scope.ErrMissing):
		return "missing"
	}
	return string(CauseOf(err))
}
