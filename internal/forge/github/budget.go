package github

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
)

// GitHub allows an endpoint 900 points a minute: 1 for a GET and 5 for a POST.
// A burst and a minute at the steady rate stay below that.
const (
	readBurst, readRate   = 300, 8
	writeBurst, writeRate = 100, 1.25
	// knownCredit puts scopes that exist ahead of any queue of made-up names.
	knownCredit = 4 * time.Second

	// Without a time to wait for, GitHub asks for a minute, and longer if it happens again.
	firstBackoff = time.Minute
	maxBackoff   = time.Hour
)

var (
	errLimited  = forge.Errorf(forge.Limited, "GitHub's rate limit is reached")
	errReserved = forge.Errorf(forge.Deferred, "what is left of GitHub's rate limit is kept for tokens")
)

// budget keeps one credential within its limits. Its times are by GitHub's clock.
type budget struct {
	reads, writes *rate.Limiter

	mu          sync.Mutex
	core        allowance
	minting     allowance // GitHub may count registration tokens apart
	pausedUntil time.Time
	backoff     time.Duration
}

// allowance is a primary limit, as the last answer gave it.
type allowance struct {
	limit, remaining int64
	reset            time.Time
}

func newBudget() *budget {
	return &budget{reads: rate.NewLimiter(readRate, readBurst), writes: rate.NewLimiter(writeRate, writeBurst)}
}

// reserve is the share of a primary limit, in percent, that a call must leave to more important ones.
func reserve(p forge.Purpose) int64 {
	switch {
	case p.Minting && p.Known:
		return 0
	case p.Minting:
		return 10
	case p.Known:
		return 20
	}
	return 30
}

func (b *budget) admit(ctx context.Context, method string, now time.Time) error {
	p := forge.PurposeOf(ctx)
	b.mu.Lock()
	paused, left := now.Before(b.pausedUntil), b.core
	if method == http.MethodPost {
		left, p = b.minting, forge.Purpose{Minting: true, Known: true}
	}
	b.mu.Unlock()
	switch binding := now.Before(left.reset); {
	case paused, binding && left.remaining == 0:
		return errLimited
	case binding && left.remaining*100 <= left.limit*reserve(p):
		return errReserved
	case method == http.MethodPost:
		return forge.Pace(ctx, b.writes, 0)
	case p.Known && p.Minting:
		return forge.Pace(ctx, b.reads, 2*knownCredit)
	case p.Known:
		return forge.Pace(ctx, b.reads, knownCredit)
	}
	return forge.Pace(ctx, b.reads, 0)
}

// observe learns the limits from an answer, and reports whether it was a refusal because of one.
func (b *budget) observe(method string, response *http.Response, now time.Time) (limited bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	left, stated := allowanceOf(response.Header)
	if resource := response.Header.Get("X-RateLimit-Resource"); stated && response.StatusCode != http.StatusUnauthorized {
		if resource == "core" || resource == "" {
			b.core = left
		}
		if method == http.MethodPost {
			b.minting = left
		}
	}
	if response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		b.backoff = 0
		return false
	}
	switch seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); {
	case err == nil:
		b.pausedUntil = now.Add(min(time.Duration(seconds)*time.Second, maxBackoff))
	case stated && left.remaining == 0, now.Before(b.pausedUntil):
	case response.StatusCode == http.StatusTooManyRequests || bytes.Contains(transport.Body(response), []byte("rate limit")):
		b.backoff = min(max(2*b.backoff, firstBackoff), maxBackoff)
		b.pausedUntil = now.Add(b.backoff)
	default:
		return false
	}
	return true
}

// allowanceOf finds none on an Enterprise Server that has limits turned off.
func allowanceOf(header http.Header) (allowance, bool) {
	var numbers [3]int64
	for i, name := range []string{"X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset"} {
		var err error
		if numbers[i], err = strconv.ParseInt(header.Get(name), 10, 64); err != nil {
			return allowance{}, false
		}
	}
	return allowance{limit: numbers[0], remaining: numbers[1], reset: time.Unix(numbers[2], 0)}, true
}

// metered sends requests within a budget.
type metered struct {
	client *transport.Client
	budget *budget
}

func (m *metered) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := m.budget.admit(request.Context(), request.Method, m.client.Now()); err != nil {
		return nil, err
	}
	response, err := m.client.RoundTrip(request)
	if err == nil && m.budget.observe(request.Method, response, m.client.Now()) {
		return nil, errLimited
	}
	return response, err
}
