package forge_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/testbed/tools"
)

const latency = 30 * time.Millisecond

// stub is a forge on which a repository's name says how it behaves.
type stub struct {
	forge.Driver
	lookups, mints atomic.Int64
	id             atomic.Int64 // of every repository; 0 while they are missing
	hung, broken   atomic.Bool
}

func (s *stub) Now() time.Time { return time.Now() }

func (s *stub) Lookup(ctx context.Context, name scope.Scope, _ forge.Priority) (scope.Info, error) {
	s.lookups.Add(1)
	id := s.id.Load()
	if s.hung.Load() || strings.HasPrefix(name.Repo, "slow") {
		<-ctx.Done()
		return scope.Info{}, ctx.Err()
	}
	time.Sleep(latency)
	switch {
	case name.Repo == "panics":
		panic("hunter2")
	case s.broken.Load():
		return scope.Info{}, errors.New("hunter2")
	case id == 0 || strings.HasPrefix(name.Repo, "missing"):
		return scope.Info{}, scope.ErrMissing
	}
	return scope.Info{Canonical: name, ID: id}, nil
}

func (s *stub) Mint(_ context.Context, info scope.Info) (forge.Token, error) {
	s.mints.Add(1)
	time.Sleep(latency)
	return forge.NewToken(fmt.Sprint("token-", info.ID), time.Time{}), nil
}

func newStub() (*stub, *forge.Set) {
	s := &stub{}
	s.id.Store(1)
	return s, forge.NewSet(time.Now, forge.Member{Name: "home", Driver: s})
}

// onStub runs a test in virtual time, where durations are exact.
func onStub(t *testing.T, test func(t *testing.T, s *stub, set *forge.Set)) {
	t.Helper()
	tools.Simulate(t, func(t *testing.T) {
		s, set := newStub()
		test(t, s, set)
		time.Sleep(2 * forge.Deadline) // for calls that nobody waits for
	})
}

func repo(name ...any) scope.Target {
	return scope.Target{
		Forge: "home",
		Scope: scope.Scope{Level: scope.Repository, Owner: "acme", Repo: fmt.Sprint(name...)},
	}
}

func tokenOf(ctx context.Context, set *forge.Set, target scope.Target) (string, error) {
	need := forge.Need{ForToken: true, MaxAge: forge.Fresh}
	info, err := set.Resolve(ctx, target, need)
	if err != nil {
		return "", err
	}
	token, err := set.Token(ctx, target, info, need)
	return token.Reveal(), err
}

func timed(ctx context.Context, set *forge.Set, target scope.Target) (time.Duration, error) {
	began := time.Now()
	_, err := set.Lookup(ctx, target)
	return time.Since(began), err
}

func TestABurstCostsTwoCallsEveryFiveSeconds(t *testing.T) {
	onStub(t, func(t *testing.T, s *stub, set *forge.Set) {
		var pods sync.WaitGroup
		for range 1000 {
			pods.Go(func() {
				_, unchecked := set.Lookup(t.Context(), repo("widgets"))
				token, err := tokenOf(t.Context(), set, repo("widgets"))
				assert.Equal(t, "token-1", token)
				assert.NoError(t, errors.Join(unchecked, err))
			})
			time.Sleep(9 * time.Millisecond)
		}
		pods.Wait()
		assert.EqualValues(t, 2, s.lookups.Load(), "in nine seconds")
		assert.EqualValues(t, 2, s.mints.Load(), "in nine seconds")
	})
}

func TestOneCallerGivingUpDoesNotFailAnother(t *testing.T) {
	onStub(t, func(t *testing.T, s *stub, set *forge.Set) {
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := set.Lookup(impatient, repo("widgets"))
		require.ErrorIs(t, err, forge.ErrTimeout)
		_, err = set.Lookup(t.Context(), repo("widgets"))
		require.NoError(t, err)
		assert.EqualValues(t, 1, s.lookups.Load())
	})
}

func TestAScopeCreatedDuringAnotherCallersLookupIsFound(t *testing.T) {
	onStub(t, func(t *testing.T, s *stub, set *forge.Set) {
		s.id.Store(0)
		go func() {
			_, err := set.Lookup(t.Context(), repo("widgets"))
			assert.ErrorIs(t, err, scope.ErrMissing)
		}()
		time.Sleep(latency / 2)
		s.id.Store(1)
		_, err := set.Lookup(t.Context(), repo("widgets"))
		assert.NoError(t, err)
	})
}

func TestMissingDropsWhatWasCached(t *testing.T) {
	onStub(t, func(t *testing.T, s *stub, set *forge.Set) {
		_, err := tokenOf(t.Context(), set, repo("widgets"))
		require.NoError(t, err)
		s.id.Store(0)
		_, err = set.Resolve(t.Context(), repo("widgets"), forge.Need{})
		require.ErrorIs(t, err, scope.ErrMissing)
		s.id.Store(2)
		token, err := tokenOf(t.Context(), set, repo("widgets"))
		require.NoError(t, err)
		assert.Equal(t, "token-2", token)
	})
}

func TestAHungForgeSoonCostsNothingAndRecovers(t *testing.T) {
	for name, scopes := range map[string]int{"one scope": 1, "ever new scopes": 1000} {
		t.Run(name, func(t *testing.T) {
			onStub(t, func(t *testing.T, s *stub, set *forge.Set) {
				s.hung.Store(true)
				for i := range 40 {
					took, err := timed(t.Context(), set, repo("r", i%scopes))
					require.Error(t, err)
					require.NotErrorIs(t, err, scope.ErrMissing)
					assert.LessOrEqual(t, took, forge.Deadline)
					if i > 3 {
						assert.LessOrEqual(t, took, 250*time.Millisecond)
					}
					time.Sleep(100 * time.Millisecond)
				}
				s.hung.Store(false)
				time.Sleep(forge.Deadline)
				_, err := set.Lookup(t.Context(), repo("r", 0))
				assert.NoError(t, err)
			})
		})
	}
}

func TestSlowScopesNeitherDelayNorFailAnother(t *testing.T) {
	onStub(t, func(t *testing.T, _ *stub, set *forge.Set) {
		for i := range 20 {
			for slow := range 5 {
				go func() { _, _ = set.Lookup(t.Context(), repo("slow", slow)) }()
			}
			time.Sleep(4 * time.Second)
			took, err := timed(t.Context(), set, repo("good", i))
			require.NoError(t, err)
			assert.Equal(t, latency, took)
		}
	})
}

func TestAFailingForgeIsNotAskedForEachPod(t *testing.T) {
	onStub(t, func(t *testing.T, s *stub, set *forge.Set) {
		s.broken.Store(true)
		for range 1000 {
			_, err := set.Lookup(t.Context(), repo("widgets"))
			require.Error(t, err)
			time.Sleep(5 * time.Millisecond)
		}
		assert.Less(t, s.lookups.Load(), int64(10))
		s.broken.Store(false)
		time.Sleep(time.Second)
		_, err := set.Lookup(t.Context(), repo("widgets"))
		assert.NoError(t, err)
	})
}

func TestAFloodOfMissingScopesIsBoundedAndStarvesNothing(t *testing.T) {
	onStub(t, func(t *testing.T, s *stub, set *forge.Set) {
		_, err := tokenOf(t.Context(), set, repo("widgets"))
		require.NoError(t, err)
		for second := range 30 {
			for i := range 1000 {
				go func() { _, _ = set.Lookup(t.Context(), repo("missing", second, "-", i)) }()
			}
			time.Sleep(time.Millisecond)
			began := time.Now()
			_, err := tokenOf(t.Context(), set, repo("widgets"))
			require.NoError(t, err)
			assert.LessOrEqual(t, time.Since(began), 2*latency)
			time.Sleep(time.Second)
		}
		assert.Less(t, s.lookups.Load(), int64(3000), "of 30,000")

		registry := prometheus.NewPedanticRegistry()
		require.NoError(t, registry.Register(set))
		families, err := registry.Gather()
		require.NoError(t, err)
		assert.Len(t, families[0].GetMetric(), 4, "lookups that were ok, missing and deferred, and mints")
	})
}

func TestALargeScanGetsRealAnswers(t *testing.T) {
	onStub(t, func(t *testing.T, _ *stub, set *forge.Set) {
		var workers sync.WaitGroup
		for worker := range 8 {
			workers.Go(func() {
				for i := range 400 {
					_, err := set.Lookup(t.Context(), repo("missing", worker, "-", i))
					assert.ErrorIs(t, err, scope.ErrMissing)
				}
			})
		}
		workers.Wait()
	})
}

func TestErrorsQuoteNothingFromTheDriver(t *testing.T) {
	onStub(t, func(t *testing.T, s *stub, set *forge.Set) {
		s.broken.Store(true)
		for _, name := range []string{"widgets", "panics"} {
			_, err := set.Lookup(t.Context(), repo(name))
			require.Error(t, err)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	})
}

func TestATokenDoesNotPrint(t *testing.T) {
	token := forge.NewToken("hunter2", time.Now())
	hidden := struct{ token forge.Token }{token}
	encoded, err := json.Marshal(token)
	require.NoError(t, err)
	assert.NotContains(
		t,
		fmt.Sprintf("%v %+v %#v %s %q %+v %#v %s", token, &token, token, token, token, hidden, hidden, encoded),
		"hunter2",
	)
	assert.Equal(t, "hunter2", token.Reveal())
}

func TestAWarmLookupAllocatesNothing(t *testing.T) {
	onStub(t, func(t *testing.T, _ *stub, set *forge.Set) {
		ctx, target := t.Context(), repo("widgets")
		assert.Zero(t, testing.AllocsPerRun(100, func() { _, _ = set.Lookup(ctx, target) }))
	})
}

func BenchmarkWarmLookup(b *testing.B) {
	frozen := time.Now()
	s, _ := newStub()
	set := forge.NewSet(func() time.Time { _ = time.Now(); return frozen }, forge.Member{Name: "home", Driver: s})
	target := repo("widgets")
	_, err := set.Lookup(b.Context(), target)
	for b.Loop() && err == nil {
		_, err = set.Lookup(b.Context(), target)
	}
	require.NoError(b, err)
}
