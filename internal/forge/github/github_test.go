package github_test

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/forge/github"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/testbed/tools"
)

// fixture is a GitHub with acme/widgets, in virtual time and with no network.
type fixture struct {
	*forgetest.GitHub
	t   *testing.T
	set *forge.Set
}

func run(t *testing.T, asApp bool, test func(*testing.T, *fixture)) {
	t.Helper()
	tools.Simulate(t, func(t *testing.T) {
		g, err := forgetest.NewGitHub(forgetest.Options{InMemory: true})
		require.NoError(t, err)
		require.NoError(t, g.CreateOrg("acme"))
		require.NoError(t, g.CreateRepo("acme/widgets"))
		client, err := transport.New(github.APIURL(g.URL), g)
		require.NoError(t, err)
		f := github.New(client, func() ([]byte, error) { return []byte(g.Token), nil })
		if asApp {
			key, err := g.NewAppKey()
			require.NoError(t, err)
			require.NoError(t, g.InstallApp("acme"))
			f = github.NewApp(client, forgetest.AppID, func() ([]byte, error) { return key, nil })
		}
		test(t, &fixture{GitHub: g, t: t, set: forge.NewSet(time.Now, forge.Member{Name: "github", Driver: f})})
	})
}

func (r *fixture) target(name string) scope.Target {
	s, err := scope.Parse(name)
	require.NoError(r.t, err)
	return scope.Target{Forge: "github", Scope: s}
}

func (r *fixture) check(name string) error {
	_, err := r.set.Resolve(r.t.Context(), r.target(name), forge.Need{})
	return err
}

func (r *fixture) mint(name string) (forge.Token, error) {
	need := forge.Need{ForToken: true, MinLife: 2 * time.Hour}
	info, err := r.set.Resolve(r.t.Context(), r.target(name), need)
	if err != nil {
		return forge.Token{}, err
	}
	return r.set.Token(r.t.Context(), r.target(name), info, need)
}

func (r *fixture) mustMint(name string) {
	r.t.Helper()
	token, err := r.mint(name)
	require.NoError(r.t, err)
	require.Equal(r.t, name, r.ScopeOf(token.Reveal()))
}

func TestAPIURL(t *testing.T) {
	for web, api := range map[string]string{
		"https://github.com":                "https://api.github.com",
		"http://WWW.GitHub.com/":            "https://api.github.com",
		"https://api.github.com":            "https://api.github.com",
		"https://acme.ghe.com":              "https://api.acme.ghe.com",
		"https://api.acme.ghe.com":          "https://api.acme.ghe.com",
		"https://git.example.com:8443/":     "https://git.example.com:8443/api/v3",
		"https://git.example.com/api/v3":    "https://git.example.com/api/v3",
		"https://github.com.example.com":    "https://github.com.example.com/api/v3",
		"https://acme.ghe.com.example.com/": "https://acme.ghe.com.example.com/api/v3",
	} {
		assert.Equal(t, api, github.APIURL(web), web)
	}
}

func TestEnterprisesHaveRunnersAndUsersDoNot(t *testing.T) {
	for _, asApp := range []bool{false, true} {
		run(t, asApp, func(t *testing.T, r *fixture) {
			require.ErrorIs(t, r.check("enterprises/big"), scope.ErrMissing)
			require.NoError(t, r.CreateEnterprise("big"))
			require.NoError(t, r.InstallApp("enterprises/big"))
			r.mustMint("enterprises/big")

			require.NoError(t, r.check(forgetest.Admin))
			_, err := r.mint(forgetest.Admin)
			assert.ErrorContains(t, err, "no runners for a user")
		})
	}
}

func TestAnUnchangedScopeIsCheckedForFree(t *testing.T) {
	run(t, false, func(t *testing.T, r *fixture) {
		for range 100 {
			require.NoError(t, r.check("acme/widgets"))
		}
		assert.Equal(t, 100, r.Calls("GET"))
		assert.Equal(t, 1, r.Usage().Charged)
	})
}

func TestAClockTenMinutesOffChangesNothing(t *testing.T) {
	for _, off := range []time.Duration{-10 * time.Minute, 10 * time.Minute} {
		run(t, true, func(t *testing.T, r *fixture) {
			r.Advance(off)
			require.NoError(t, r.CreateRepo("acme/new"))
			token, err := r.mint("acme/new")
			require.NoError(t, err)
			assert.Equal(t, time.Hour, token.Expires.Sub(r.set.Now("github")))
			info, err := r.set.Lookup(t.Context(), r.target("acme/new"))
			require.NoError(t, err)
			assert.WithinDuration(t, time.Now(), info.Created, 0)
		})
	}
}

func TestATokenThatHasAlreadyExpiredIsRefusedAsSuch(t *testing.T) {
	run(t, false, func(t *testing.T, r *fixture) {
		r.Advance(10 * time.Minute) // by the local clock it would look good
		r.SetTokenLifetime(-time.Second)
		_, err := r.mint("acme/widgets")
		assert.EqualError(t, err, "the forge sent a token that has already expired")
	})
}

func TestMintingGoesAheadOfCheckingUntilTheLimitResets(t *testing.T) {
	run(t, false, func(t *testing.T, r *fixture) {
		r.Advance(-10 * time.Minute)
		r.LeaveRequests(1200)
		require.NoError(t, r.check("acme/widgets"))
		assert.Equal(t, forge.Deferred, forge.CauseOf(r.check("acme/made-up")))
		require.NoError(t, r.check("acme/widgets"))

		r.LeaveRequests(3)
		r.mustMint("acme/widgets")
		assert.Equal(t, forge.Deferred, forge.CauseOf(r.check("acme/widgets")))
		r.mustMint("acme/widgets")
		r.mustMint("acme/widgets")
		_, err := r.mint("acme/widgets")
		assert.Equal(t, forge.Limited, forge.CauseOf(err))

		time.Sleep(time.Hour - time.Second)
		assert.Equal(t, forge.Limited, forge.CauseOf(r.check("acme/widgets")))
		time.Sleep(time.Second)
		r.mustMint("acme/widgets")
		assert.Zero(t, r.Usage().Refused)
	})
}

func TestASecondaryLimitIsWaitedOut(t *testing.T) {
	for name, c := range map[string]struct {
		status     int
		retryAfter string
		pauses     []time.Duration
	}{
		"with Retry-After": {http.StatusForbidden, "90", []time.Duration{90 * time.Second, 90 * time.Second}},
		"without":          {http.StatusForbidden, "", []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute}},
		"as a 429":         {http.StatusTooManyRequests, "", []time.Duration{time.Minute}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, false, func(t *testing.T, r *fixture) {
				r.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
					w.Header().Set("Retry-After", c.retryAfter)
					w.WriteHeader(c.status)
					_, _ = io.WriteString(w, `{"message":"You have exceeded a secondary rate limit."}`)
				})
				for i, pause := range c.pauses {
					for range pause / time.Second {
						require.Equal(t, forge.Limited, forge.CauseOf(r.check("acme/widgets")))
						time.Sleep(time.Second)
					}
					assert.Equal(t, i+1, r.Calls(""))
				}
				r.Intercept(nil)
				assert.NoError(t, r.check("acme/widgets"))
			})
		})
	}
}

func TestALargeScanGetsRealAnswersWithinTheLimits(t *testing.T) {
	run(t, false, func(t *testing.T, r *fixture) {
		for i := range 1000 {
			require.NoError(t, r.CreateRepo(fmt.Sprint("acme/r", i)))
		}
		for range 2 {
			var workers sync.WaitGroup
			for worker := range 8 {
				workers.Go(func() {
					for i := worker; i < 1000; i += 8 {
						assert.NoError(t, r.check(fmt.Sprint("acme/r", i)))
					}
				})
			}
			workers.Wait()
		}
		assert.Zero(t, r.Usage().Refused)
	})
}

func TestAFloodOfMissingScopesLeavesRoomForTokens(t *testing.T) {
	run(t, false, func(t *testing.T, r *fixture) {
		r.mustMint("acme/widgets")
		for second := range 900 {
			for i := range 20 {
				go func() { _, _ = r.mint(fmt.Sprint("acme/m", second, "-", i)) }()
			}
			time.Sleep(time.Second)
			if second%10 == 0 {
				r.mustMint("acme/widgets")
			}
		}
		time.Sleep(forge.Deadline)
		assert.Greater(t, r.Usage().Charged, 3000, "the flood was real")
		assert.Zero(t, r.Usage().Refused)
	})
}

func TestAnAppFindsAndRenewsTheInstallationOfEachOwner(t *testing.T) {
	run(t, true, func(t *testing.T, r *fixture) {
		require.NoError(t, r.CreateRepo("acme/gadgets"))
		require.NoError(t, r.CreateUser("alice"))
		require.NoError(t, r.CreateRepo("alice/own"))
		require.NoError(t, r.InstallApp("alice"))
		for _, name := range []string{"acme/widgets", "acme/gadgets", "acme", "alice/own"} {
			r.mustMint(name)
		}
		assert.Equal(t, 2, r.Calls("/access_tokens"))
		assert.Equal(t, 2, r.Calls("/installation")-r.Calls("/access_tokens"))

		time.Sleep(56 * time.Minute)
		r.mustMint("acme/widgets")
		assert.Equal(t, 3, r.Calls("/access_tokens"))

		require.NoError(t, r.InstallApp("acme"))
		r.mustMint("acme/widgets")

		require.NoError(t, r.CreateOrg("other"))
		require.NoError(t, r.check("other"), "an owner without the App still exists")
		_, err := r.mint("other")
		assert.Equal(t, forge.Refused, forge.CauseOf(err))
	})
}

func TestDeprecationsAreAskedForRarely(t *testing.T) {
	run(t, false, func(t *testing.T, r *fixture) {
		want := scope.Deprecation{Runtime: time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)}
		r.Deprecate("2.330.0", want)
		ask := func(name, version string) (scope.Deprecation, error) {
			return r.set.Deprecation(t.Context(), r.target(name), version)
		}
		_, err := ask("acme/hidden", "2.330.0")
		require.Error(t, err)
		for range 50 {
			for _, name := range []string{"acme/widgets", "acme"} {
				dates, err := ask(name, "2.330.0")
				require.NoError(t, err)
				assert.Equal(t, want, dates)
			}
			for _, version := range []string{"9.9.9", "latest", "../../x"} {
				_, err := ask("acme", version)
				require.Error(t, err)
				require.NotErrorIs(t, err, scope.ErrMissing)
			}
			time.Sleep(time.Minute)
		}
		assert.Equal(t, 3, r.Calls("/deprecations/"))
	})
}

func TestListsAreFreeWhileUnchangedAndStopBeforeAnythingElse(t *testing.T) {
	run(t, false, func(t *testing.T, r *fixture) {
		id, err := r.AddRunner("acme/widgets", scope.Record{Name: "a", Status: scope.Busy})
		require.NoError(t, err)
		info, err := r.set.Lookup(t.Context(), r.target("acme/widgets"))
		require.NoError(t, err)
		for range 100 {
			records, err := r.set.Records(t.Context(), "github", info)
			require.NoError(t, err)
			require.Equal(t, []scope.Record{{ID: id, Name: "a", Status: scope.Busy, Scope: info.Ref()}}, records)
		}
		assert.Equal(t, 2, r.Usage().Charged)

		r.LeaveRequests(1900)
		require.NoError(t, r.check("acme"))
		_, err = r.set.Records(t.Context(), "github", info)
		assert.Equal(t, forge.Deferred, forge.CauseOf(err))
		require.ErrorIs(t, r.check("acme/made-up"), scope.ErrMissing)
	})
}

func TestManyDeletionsDoNotDelayAToken(t *testing.T) {
	run(t, false, func(t *testing.T, r *fixture) {
		info, err := r.set.Lookup(t.Context(), r.target("acme/widgets"))
		require.NoError(t, err)
		for range 150 {
			id, err := r.AddRunner("acme/widgets", scope.Record{})
			require.NoError(t, err)
			require.NoError(t, r.set.DeleteRecord(t.Context(), "github", info, id))
		}
		began := time.Now()
		r.mustMint("acme/widgets")
		assert.Zero(t, time.Since(began))
		assert.Zero(t, r.Usage().Refused)
	})
}
