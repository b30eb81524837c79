package forge

import (
	"context"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"runnergate.io/runnergate/internal/scope"
)

const maxCached = 20_000 // a lookup and a token for each of 10,000 scopes

var errNoSuchForge = Errorf(Internal, "no forge of that name is configured")

// Set is every configured forge. It is safe for concurrent use, and is the prometheus.Collector of
// runnergate_forge_requests_total.
type Set struct {
	prometheus.Collector

	now     func() time.Time
	members map[string]*member
}

// Member is a forge with its name and what is granted on it.
type Member struct {
	Name   string
	Driver Driver
	Grants []scope.Pattern
}

type member struct {
	Member
	now      func() time.Time
	requests *prometheus.CounterVec

	mu      sync.Mutex // held while results is updated
	results *otter.Cache[callKey, result]
	shared  singleflight.Group
	started sync.Map // the time at which each running call began, by callKey

	unseenRate, backgroundRate               *rate.Limiter
	unseenSlots, knownSlots, backgroundSlots *semaphore.Weighted
}

// NewCache returns a map of bounded size that starts no goroutine or timer.
func NewCache[K comparable, V any]() *otter.Cache[K, V] {
	return otter.Must(&otter.Options[K, V]{MaximumSize: maxCached, Executor: func(upkeep func()) { upkeep() }})
}

// NewSet joins forges. Cached answers age by the clock now.
func NewSet(now func() time.Time, members ...Member) *Set {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "runnergate_forge_requests_total",
		Help: "Calls to a forge, not counting those that the cache answered.",
	}, []string{"forge", "call", "result"})
	s := &Set{Collector: requests, now: now, members: map[string]*member{}}
	for _, m := range members {
		s.members[m.Name] = &member{
			Member: m, now: now, requests: requests, results: NewCache[callKey, result](),
			unseenRate:  rate.NewLimiter(unseenPerSecond, unseenBurst),
			unseenSlots: semaphore.NewWeighted(maxUnseenCalls), knownSlots: semaphore.NewWeighted(maxKnownCalls),
			backgroundRate:  rate.NewLimiter(backgroundPerSecond, backgroundBurst),
			backgroundSlots: semaphore.NewWeighted(maxBackgroundCalls),
		}
	}
	return s
}

// Need says how recent an answer must be, and what depends on it.
type Need struct {
	MaxAge   time.Duration // an older answer is asked for again,
	MinLife  time.Duration // unless it is a token that has this long left
	ForToken bool          // a token depends on the answer
	Known    bool          // the caller has seen the scope exist, even if the cache has not
}

func (n Need) priority(cached bool) Priority {
	switch known := n.Known || cached; {
	case n.ForToken && known:
		return KnownToken
	case n.ForToken:
		return UnseenToken
	case known:
		return KnownCheck
	}
	return UnseenCheck
}

// Lookup returns what the forge knows of a scope. It returns scope.ErrMissing only if the forge itself says so. After
// any other error it is unknown whether the scope exists.
func (s *Set) Lookup(ctx context.Context, t scope.Target) (scope.Info, error) {
	return s.Resolve(ctx, t, Need{MaxAge: Fresh})
}

// Resolve is Lookup with a choice of cache age and priority.
func (s *Set) Resolve(ctx context.Context, t scope.Target, need Need) (scope.Info, error) {
	m := s.members[t.Forge]
	if m == nil {
		return scope.Info{}, errNoSuchForge
	}
	key := callKey{kind: "lookup", scope: t.Scope}
	last, _ := m.results.GetIfPresent(key)
	if m.recent(last, need.MaxAge) {
		return last.value.(scope.Info), nil
	}
	priority := need.priority(last.value != nil)
	return ask[scope.Info](ctx, m, call{
		key: key, priority: priority, usable: func(r result) bool { return m.recent(r, need.MaxAge) },
		send: func(ctx context.Context) (any, error) { return m.Driver.Lookup(ctx, t.Scope, priority) },
	})
}

// Token returns a registration token for what Resolve found. The caller has checked the grant of info.Canonical.
func (s *Set) Token(ctx context.Context, t scope.Target, info scope.Info, need Need) (Token, error) {
	m := s.members[t.Forge]
	if m == nil {
		return Token{}, errNoSuchForge
	}
	key := callKey{kind: "mint", scope: info.Canonical, id: info.ID}
	if last, _ := m.results.GetIfPresent(key); m.usableToken(last, need) {
		return last.value.(Token), nil
	}
	return ask[Token](ctx, m, call{
		key: key, priority: KnownToken, usable: func(r result) bool { return m.usableToken(r, need) },
		send: func(ctx context.Context) (any, error) { return m.Driver.Mint(ctx, info) },
	})
}

func (m *member) recent(r result, maxAge time.Duration) bool {
	return r.value != nil && m.now().Sub(r.askedAt) < maxAge
}

func (m *member) usableToken(r result, need Need) bool {
	token, _ := r.value.(Token)
	if token.Expires.IsZero() {
		return m.recent(r, need.MaxAge)
	}
	left := token.Expires.Sub(m.Driver.Now())
	return left > need.MinLife || left > 0 && m.recent(r, need.MaxAge)
}

// Now returns the time by the named forge's clock, by which its tokens expire.
func (s *Set) Now(forgeName string) time.Time {
	if m := s.members[forgeName]; m != nil {
		return m.Driver.Now()
	}
	return s.now()
}
