package connect_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/scope"
)

const marker = "hunter2" // in everything that a faulty server sends

func answering(status int, contentType, body string) forgetest.Intercept {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// onlyForScopes lets the calls through by which a 404 is confirmed.
func onlyForScopes(fault forgetest.Intercept) forgetest.Intercept {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/repos/") || strings.Contains(r.URL.Path, "/orgs/") ||
			strings.Contains(r.URL.Path, "/users/") {
			fault(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	}
}

var faults = map[string]forgetest.Intercept{
	"a text 404":           answering(404, "text/plain", marker),
	"an HTML 404":          onlyForScopes(answering(404, "text/html", "<h1>"+marker+"</h1>")),
	"a gateway's JSON 404": onlyForScopes(answering(404, "application/json", `{"message":"no Route matched `+marker+`"}`)),
	"a sign-in page":       answering(200, "text/html", "<h1>"+marker+"</h1>"),
	"an empty object":      answering(200, "application/json", "{}"),
	"null":                 answering(200, "application/json", "null"),
	"a revoked credential": answering(401, "application/json", `{"message":"`+marker+`"}`),
	"a firewall":           answering(403, "text/html", marker),
	"a rate limit":         answering(429, "text/plain", marker),
	"a bad gateway":        answering(502, "text/plain", marker),
	"a forge's 404 for all": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set("X-GitHub-Request-Id", "1")
		answering(
			404,
			"application/json",
			`{"message":"`+marker+`","url":"/api/swagger","documentation_url":"/rest"}`,
		)(
			w,
			r,
			next,
		)
	},
	"an endless body": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat(marker, 1000))
		}
	},
	"a redirect loop": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, r.URL.Path+"?"+marker, http.StatusFound)
	},
	"a dropped connection": func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
}

func assertUnknown(t *testing.T, err error) {
	t.Helper()
	require.Error(t, err)
	require.NotErrorIs(t, err, scope.ErrMissing)
	assert.NotContains(t, err.Error(), marker)
	assert.NotContains(t, []forge.Cause{"", forge.Internal}, forge.CauseOf(err))
}

func TestFaultsAreUnknownAndNeverQuoted(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		info, err := ask(t, f.connect(t), f.repo)
		require.NoError(t, err)
		_, intercept := f.behindProxy(t, httptest.NewServer)
		for name, fault := range faults {
			t.Run(name, func(t *testing.T) {
				intercept(fault)
				for _, name := range []string{f.repo, f.org} {
					_, err := ask(t, f.connect(t), name)
					assertUnknown(t, err)
				}
				_, err := f.connect(t).Token(t.Context(), target(t, f.repo), info, forge.Need{})
				assertUnknown(t, err)
			})
		}
	})
}

func TestAPrivateRepositoryIsNotMissingWhenAProxyDropsTheCredential(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		_, intercept := f.behindProxy(t, httptest.NewServer)
		warm := f.connect(t)
		mint(t, warm, f.repo)
		intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			r.Header.Del("Authorization")
			next.ServeHTTP(w, r)
		})
		for _, set := range []*forge.Set{warm, f.connect(t)} {
			_, err := ask(t, set, f.repo)
			assertUnknown(t, err)
		}
	})
}

func TestARedirectToAnotherOriginIsNotFollowed(t *testing.T) {
	var reached atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer other.Close()
	onEachForge(t, func(t *testing.T, f *fixture) {
		_, intercept := f.behindProxy(t, httptest.NewServer)
		set := f.connect(t)
		info, err := ask(t, set, f.repo)
		require.NoError(t, err)
		for _, status := range []int{http.StatusMovedPermanently, http.StatusTemporaryRedirect} {
			intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				http.Redirect(w, r, other.URL+r.URL.Path+"?"+marker, status)
			})
			_, err = ask(t, set, f.repo)
			assertUnknown(t, err)
			_, err = set.Token(t.Context(), target(t, f.repo), info, forge.Need{})
			assertUnknown(t, err)
		}
		assert.Zero(t, reached.Load())
	})
}

func TestOddNamesNeverReachAnotherRepository(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		set := f.connect(t)
		for _, tail := range []string{"#x", "?x", "%23", "/x", "/..", "/../widgets", "\\..", ";x"} {
			_, err := scope.Parse(f.repo + tail)
			require.Error(t, err, tail)
		}
		for _, name := range []string{"..widgets", "widgets..", "wid..gets"} {
			_, err := ask(t, set, f.org+"/"+name)
			require.ErrorIs(t, err, scope.ErrMissing, name)
		}
	})
}
