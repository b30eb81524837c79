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

// GitHub allows an endpoint 900 points a minute: 1 for a GET and 5 for a POST or DELETE.
// A burst and a minute at the steady rate stay below that.
const (
	readBurst, readRate   = 300, 8
	writeBurst, writeRate = 100, 1.25
	// reservePercent is the share of the hourly limit that a call leaves to each priority above its own.
	reservePercent = 10

	// Without a time to wait for, GitHub asks for a minute, and longer if it happens again.
	firstBackoff = time.Minute
	maxBackoff   = time.Hour
)

// headStart puts scopes that exist ahead of any queue of invented names.
var headStart = map[forge.Priority]time.Duration{forge.KnownToken: 8 * time.Second, forge.KnownCheck: 4 * time.Second}

var (
	errLimited  = forge.Errorf(forge.Limited, "GitHub's rate limit is reached")
	errReserved = forge.Errorf(forge.Deferred, "what is left of GitHub's rate limit is kept for tokens")
)

// budget keeps one credential within its limits. Its times are by GitHub's clock.
type budget struct {
	reads, writes, deletes *rate.Limiter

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
	return &budget{
		reads: rate.NewLimiter(readRate, readBurst), writes: rate.NewLimiter(writeRate, writeBurst),
		deletes: rate.NewLimiter(writeRate, writeBurst), // apart from writes, so that they never delay a token
	}
}

// admit waits until a request may be sent, or says why it may not.
func (b *budget) admit(ctx context.Context, method string, p forge.Priority, now time.Time) error {
	b.mu.Lock()
	paused, left := now.Before(b.pausedUntil), b.core
	if method == http.MethodPost {
		left = b.minting
	}
	b.mu.Unlock()
	switch inWindow := now.Before(left.reset); {
	case paused, inWindow && left.remaining == 0:
		return errLimited
	case inWindow && left.remaining*100 <= left.limit*reservePercent*int64(p):
		return errReserved
	case method == http.MethodPost:
		return forge.Pace(ctx, b.writes, 0)
	case method == http.MethodDelete:
		return forge.Pace(ctx, b.deletes, 0)
	}
	return forge.Pace(ctx, b.reads, headStart[p])
}

// observe learns the limits from an answer, and reports whether it was a refusal because of one.
func (b *budget) observe(method string, response transport.Response, now time.Time) (limited bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	left, stated := allowanceOf(response.Header)
	if resource := response.Header.Get("X-RateLimit-Resource"); stated && response.Status != http.StatusUnauthorized {
		if resource == "core" || resource == "" {
			b.core = left
		}
		if method == http.MethodPost {
			b.minting = left
		}
	}
	if response.Status != http.StatusForbidden && response.Status != http.StatusTooManyRequests {
		b.backoff = 0
		return false
	}
	switch seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); {
	case err == nil:
		b.pausedUntil = now.Add(min(time.Duration(seconds)*time.Second, maxBackoff))
	case stated && left.remaining == 0, now.Before(b.pausedUntil):
	case response.Status == http.StatusTooManyRequests || bytes.Contains(response.Body, []byte("rate limit")):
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
