package forge

import (
	"context"
	"errors"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/prometheus/client_golang/prometheus"

	"runnergate.io/runnergate/internal/scope"
)

// Set is every configured forge behind one cache. It is safe for concurrent
// use, and is the prometheus.Collector of runnergate_forge_requests_total.
type Set struct {
	prometheus.Collector

	now     func() time.Time
	members map[string]*member
}

// Member is a forge with its name and what is granted on it.
type Member struct {
	Name   string
	Forge  Forge
	Grants []scope.Pattern
}

type member struct {
	Member
	infos  *otter.Cache[scope.Scope, found]
	tokens *otter.Cache[scope.Scope, minted]
	lookup *caller[scope.Info]
	mint   *caller[Token]

	schedules *otter.Cache[subject, schedule]
	schedule  *caller[scope.Deprecation]
}

type found struct {
	info  scope.Info
	asked time.Time
}

type minted struct {
	token Token
	of    subject
	asked time.Time
}

// Need says how good an answer must be, and what depends on it.
type Need struct {
	Purpose
	MaxAge  time.Duration // an older answer is asked for again,
	MinLife time.Duration // unless it is a token that has this long left
}

var errNoSuchForge = Errorf(Internal, "no forge of that name is configured")

// NewSet joins forges. Answers age by the clock now.
func NewSet(now func() time.Time, members ...Member) *Set {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "runnergate_forge_requests_total",
		Help: "Questions put to a forge, not counting those that the cache answered.",
	}, []string{"forge", "call", "result"})
	s := &Set{Collector: requests, now: now, members: map[string]*member{}}
	for _, m := range members {
		g := newGate(now, requests.MustCurryWith(prometheus.Labels{"forge": m.Name}))
		s.members[m.Name] = &member{
			Member: m,
			infos:  NewCache[scope.Scope, found](),
			tokens: NewCache[scope.Scope, minted](),
			lookup: newCaller[scope.Info](g, "lookup"),
			mint:   newCaller[Token](g, "mint"),

			schedules: NewCache[subject, schedule](),
			schedule:  newCaller[scope.Deprecation](g, "deprecation"),
		}
	}
	return s
}

// Lookup says what the forge knows of a scope. It returns scope.ErrMissing only
// on the forge's own word; any other error means that nobody knows.
func (s *Set) Lookup(ctx context.Context, t scope.Target) (scope.Info, error) {
	return s.Resolve(ctx, t, Need{MaxAge: Fresh})
}

// Resolve is Lookup for a caller with needs of its own.
func (s *Set) Resolve(ctx context.Context, t scope.Target, need Need) (scope.Info, error) {
	m := s.members[t.Forge]
	if m == nil {
		return scope.Info{}, errNoSuchForge
	}
	last, known := m.infos.GetIfPresent(t.Scope)
	if known && s.now().Sub(last.asked) < need.MaxAge {
		return last.info, nil
	}
	need.Known = need.Known || known
	return s.lookUp(ctx, m, t.Scope, need)
}

func (s *Set) lookUp(ctx context.Context, m *member, name scope.Scope, need Need) (scope.Info, error) {
	return m.lookup.ask(ctx, subject{scope: name}, need.Purpose, func(ctx context.Context) (scope.Info, error) {
		asked := s.now()
		if last, known := m.infos.GetIfPresent(name); known && asked.Sub(last.asked) < need.MaxAge {
			return last.info, errAnswered
		}
		info, err := m.Forge.Lookup(ctx, name)
		switch {
		case err == nil:
			m.infos.Set(name, found{info, asked})
		case errors.Is(err, scope.ErrMissing):
			m.infos.Invalidate(name)
			m.tokens.Invalidate(name)
		}
		return info, err
	})
}

// Token returns a registration token for what Resolve found under the name t.
// The caller has checked the grant of info.Canonical.
func (s *Set) Token(ctx context.Context, t scope.Target, info scope.Info, need Need) (Token, error) {
	m := s.members[t.Forge]
	if m == nil {
		return Token{}, errNoSuchForge
	}
	of := subject{scope: info.Canonical, id: info.ID}
	if token, ok := s.cachedToken(m, t.Scope, of, need); ok {
		return token, nil
	}
	return s.mint(ctx, m, t.Scope, info, need)
}

func (s *Set) mint(ctx context.Context, m *member, name scope.Scope, info scope.Info, need Need) (Token, error) {
	of := subject{scope: info.Canonical, id: info.ID}
	return m.mint.ask(ctx, of, Purpose{Minting: true, Known: true}, func(ctx context.Context) (Token, error) {
		if token, ok := s.cachedToken(m, name, of, need); ok {
			return token, errAnswered
		}
		asked := s.now()
		token, err := m.Forge.Mint(ctx, info)
		if err == nil {
			m.tokens.Set(name, minted{token, of, asked})
		}
		return token, err
	})
}

func (s *Set) cachedToken(m *member, name scope.Scope, of subject, need Need) (Token, bool) {
	last, ok := m.tokens.GetIfPresent(name)
	if !ok || last.of != of {
		return Token{}, false
	}
	recent := s.now().Sub(last.asked) < need.MaxAge
	if last.token.Expires.IsZero() {
		return last.token, recent
	}
	left := last.token.Expires.Sub(m.Forge.Now())
	return last.token, left > need.MinLife || recent && left > 0
}

// Now returns the time by the named forge's clock, by which its tokens expire.
func (s *Set) Now(forgeName string) time.Time {
	if m := s.members[forgeName]; m != nil {
		return m.Forge.Now()
	}
	return s.now()
}
