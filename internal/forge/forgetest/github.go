package forgetest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"runnergate.io/runnergate/internal/scope"
)

// RegistrationPath is where, below a GitHub's URL, a runner POSTs with
// "Authorization: RemoteAuth TOKEN". The answer is 200, or 404 for a bad token.
const RegistrationPath = githubAPI + "/actions/runner-registration"

const githubAPI = "/api/v3"

// GitHub is a fake of the REST API, at an Enterprise Server's address and with
// the limits of github.com.
type GitHub struct {
	server
	Token string // a personal access token that may do everything

	lifetime      time.Duration
	issued        map[string]issuedToken // registration tokens
	schedules     map[string]scope.Deprecation
	appKey        *rsa.PrivateKey
	installations map[string]int64 // by owner
	accessTokens  map[string]issuedToken
	limits        limits
}

type issuedToken struct {
	to           *entity
	installation int64
	expires      time.Time
}

// NewGitHub starts a GitHub that has only the token's user.
func NewGitHub(options Options) (*GitHub, error) {
	g := &GitHub{
		Token:         "ghp_" + rand.Text(),
		lifetime:      time.Hour,
		limits:        newLimits(),
		issued:        map[string]issuedToken{},
		schedules:     map[string]scope.Deprecation{},
		installations: map[string]int64{},
		accessTokens:  map[string]issuedToken{},
	}
	mux := http.NewServeMux()
	handle := func(method, path string, accepts signIn, handler githubHandler) {
		mux.Handle(method+" "+githubAPI+path, g.endpoint(accepts, handler))
	}
	for _, root := range []string{"/repos/{owner}/{repo}", "/orgs/{org}", "/enterprises/{enterprise}"} {
		handle("POST", root+"/actions/runners/registration-token", asToken|asInstallation, g.mint)
		handle("GET", root+"/actions/runners/deprecations/{version}", asToken|asInstallation, g.deprecation)
		handle("GET", root+"/actions/runners", asToken|asInstallation, g.listRunners)
		handle("DELETE", root+"/actions/runners/{runner}", asToken|asInstallation, g.deleteRunner)
		handle("GET", root+"/installation", asApp, g.findInstallation)
	}
	for _, path := range []string{"/repos/{owner}/{repo}", "/repositories/{id}", "/orgs/{org}", "/users/{user}"} {
		handle("GET", path, asToken|asInstallation|asAnonymous, g.show)
	}
	handle("GET", "/repositories/{id}/installation", asApp, g.findInstallation)
	handle("POST", "/repositories/{id}/actions/runners/registration-token", asToken|asInstallation, g.mint)
	handle("GET", "/repositories/{id}/actions/runners", asToken|asInstallation, g.listRunners)
	handle("GET", "/user", asToken, g.self)
	handle("GET", "/user/orgs", asToken, g.listOrgs)
	handle("GET", "/user/repos", asToken, g.listRepos)
	handle("GET", "/installation/repositories", asInstallation, g.listRepos)
	handle("GET", "/app", asApp, g.app)
	handle("GET", "/app/installations", asApp, g.listInstallations)
	handle("POST", "/app/installations/{installation}/access_tokens", asApp, g.accessToken)
	mux.HandleFunc("POST "+RegistrationPath, g.register)
	mux.HandleFunc(githubAPI+"/", func(w http.ResponseWriter, _ *http.Request) { notFound().write(w) })
	err := g.start(options, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", g.now().UTC().Format(http.TimeFormat))
		w.Header().Set("X-GitHub-Request-Id", "0400:1A2B")
		mux.ServeHTTP(w, r)
	}))
	if err == nil {
		err = g.CreateUser(Admin)
	}
	return g, err
}

// CreateEnterprise adds an enterprise.
func (g *GitHub) CreateEnterprise(slug string) error {
	return g.create(enterprise, "enterprises/"+slug)
}

// SetTokenLifetime sets how long new registration tokens last. It begins as one hour.
func (g *GitHub) SetTokenLifetime(lifetime time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lifetime = lifetime
}

// Deprecate publishes the schedule of a runner version.
func (g *GitHub) Deprecate(version string, dates scope.Deprecation) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.schedules[version] = dates
}

// Mints counts the requests for a registration token.
func (g *GitHub) Mints() int { return g.Calls("/registration-token") }

// Accepts reports whether a runner could register with the token now.
func (g *GitHub) Accepts(token string) bool { return g.ScopeOf(token) != "" }

// ScopeOf returns the scope that a registration token would register with now, or "".
func (g *GitHub) ScopeOf(token string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life(token) <= 0 {
		return ""
	}
	return g.issued[token].to.name
}

// Life returns how much longer a registration token works.
func (g *GitHub) Life(token string) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.life(token)
}

func (g *GitHub) life(token string) time.Duration {
	if issued := g.issued[token]; g.exists(issued.to) {
		return max(issued.expires.Sub(g.now()), 0)
	}
	return 0
}

func (g *GitHub) register(w http.ResponseWriter, r *http.Request) {
	token, remote := strings.CutPrefix(r.Header.Get("Authorization"), "RemoteAuth ")
	if !remote || g.life(token) <= 0 {
		notFound().write(w)
		return
	}
	reply(w, http.StatusOK, object{"url": g.URL, "token_schema": "OAuthAccessToken", "token": rand.Text()})
}

// answer is a response that has not been sent, since it may yet become a 304.
type answer struct {
	status   int
	body     any
	location string
}

type githubHandler func(*http.Request, caller) answer

func refusal(status int, message string) answer {
	return answer{
		status: status,
		body: object{
			"message":           message,
			"documentation_url": "https://docs.github.com/rest",
			"status":            strconv.Itoa(status),
		},
	}
}

func notFound() answer { return refusal(http.StatusNotFound, "Not Found") }

func (a answer) write(w http.ResponseWriter) {
	if a.location != "" {
		w.Header().Set("Location", a.location)
	}
	reply(w, a.status, a.body)
}

func (g *GitHub) endpoint(accepts signIn, handler githubHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		who, refused := g.authenticate(r, accepts)
		if refused == nil {
			refused = g.limits.admit(w.Header(), r, who, g.now())
		}
		if refused != nil {
			refused.write(w)
			return
		}
		a := handler(r, who)
		if body, err := json.Marshal(a.body); err == nil && a.status == http.StatusOK {
			etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(append(body, r.Header.Get("Authorization")...)))
			if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
				w.WriteHeader(http.StatusNotModified)
				return
			}
		}
		g.limits.charge(w.Header(), who)
		a.write(w)
	}
}
