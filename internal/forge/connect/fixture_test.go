package connect_test

import (
	"crypto/rand"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/connect"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

var realGitea *giteaserver.Server

func TestMain(m *testing.M) {
	var err error
	if realGitea, err = giteaserver.Start(giteaserver.Options{}); err != nil {
		log.Fatal(err)
	}
	defer realGitea.Close()
	m.Run()
}

type admin interface {
	CreateOrg(name string) error
	CreateRepo(fullName string) error
	DeleteRepo(fullName string) error
	RenameRepo(fullName, newFullName string) error
	ArchiveRepo(fullName string) error
}

// fixture is a forge that has the organisation org and the repository org/widgets.
type fixture struct {
	admin
	config    config.Forge
	org, repo string
	install   func(owner string) error
	works     func(token string) bool
}

var fixtures = map[string]func(*testing.T) *fixture{
	"gitea": func(t *testing.T) *fixture {
		return &fixture{
			admin:  realGitea,
			config: config.Forge{Type: scope.Gitea, URL: realGitea.URL, TokenFile: file(t, realGitea.Token)},
			works:  func(token string) bool { _, err := realGitea.Register(token, "probe"); return err == nil },
		}
	},
	"forgejo": func(t *testing.T) *fixture {
		f, err := forgetest.NewForgejo(forgetest.Options{})
		require.NoError(t, err)
		t.Cleanup(f.Close)
		return &fixture{
			admin:  f,
			config: config.Forge{Type: scope.Forgejo, URL: f.URL, TokenFile: file(t, f.Token)},
			works:  func(token string) bool { return f.ScopeOf(token) != "" },
		}
	},
	"github": func(t *testing.T) *fixture {
		g := newGitHub(t)
		return &fixture{
			admin:  g,
			config: config.Forge{Type: scope.GitHub, URL: g.URL, TokenFile: file(t, g.Token)},
			works:  g.Accepts,
		}
	},
	"github app": func(t *testing.T) *fixture {
		g := newGitHub(t)
		key, err := g.NewAppKey()
		require.NoError(t, err)
		app := &config.App{ID: forgetest.AppID, PrivateKeyFile: file(t, string(key))}
		return &fixture{
			admin:   g,
			config:  config.Forge{Type: scope.GitHub, URL: g.URL, App: app},
			install: g.InstallApp,
			works:   g.Accepts,
		}
	},
}

func newGitHub(t *testing.T) *forgetest.GitHub {
	g, err := forgetest.NewGitHub(forgetest.Options{})
	require.NoError(t, err)
	t.Cleanup(g.Close)
	return g
}

func newFixture(t *testing.T, name string) *fixture {
	f := fixtures[name](t)
	f.config.Name, f.org = "home", f.newOrg(t)
	f.repo = f.org + "/widgets"
	require.NoError(t, f.CreateRepo(f.org+"/Widgets"))
	return f
}

func onEachForge(t *testing.T, test func(*testing.T, *fixture)) {
	for name := range fixtures {
		t.Run(name, func(t *testing.T) { test(t, newFixture(t, name)) })
	}
}

func (f *fixture) newOrg(t *testing.T) string {
	name := "org" + strings.ToLower(rand.Text())
	require.NoError(t, f.CreateOrg(name))
	if f.install != nil {
		require.NoError(t, f.install(name))
	}
	return name
}

func (f *fixture) connect(t *testing.T) *forge.Set {
	set, err := connect.All([]config.Forge{f.config})
	require.NoError(t, err)
	return set
}

// behindProxy puts a reverse proxy in front of the forge, and returns a way to change what it does.
func (f *fixture) behindProxy(
	t *testing.T,
	start func(http.Handler) *httptest.Server,
) (*httptest.Server, func(forgetest.Intercept)) {
	upstream, err := url.Parse(f.config.URL)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(upstream)
	var current atomic.Pointer[forgetest.Intercept]
	proxy := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := current.Load(); intercept != nil {
			(*intercept)(w, r, forward)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	f.config.URL = proxy.URL
	return proxy, func(intercept forgetest.Intercept) { current.Store(&intercept) }
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func target(t *testing.T, name string) scope.Target {
	s, err := scope.Parse(name)
	require.NoError(t, err)
	return scope.Target{Forge: "home", Scope: s}
}

// ask looks a scope up past the cache.
func ask(t *testing.T, set *forge.Set, name string) (scope.Info, error) {
	return set.Resolve(t.Context(), target(t, name), forge.Need{})
}

func mint(t *testing.T, set *forge.Set, name string) string {
	info, err := ask(t, set, name)
	require.NoError(t, err)
	token, err := set.Token(t.Context(), target(t, name), info, forge.Need{})
	require.NoError(t, err)
	return token.Reveal()
}
