// Package github calls github.com, GitHub Enterprise Cloud with data residency and GitHub Enterprise Server, with a
// token or as an App.
package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

const pageSize = 100

// API is the forge.Driver of one GitHub.
type API struct {
	*transport.Client
	credential
	entities *otter.Cache[string, entity] // by path
}

// credential is a token or an App.
type credential interface {
	// with runs work signed in for a scope. It turns the work's forge.ErrNotFound into scope.ErrMissing, but only
	// if GitHub is seen to know the credential.
	with(ctx context.Context, s scope.Scope, p forge.Priority, work func(session) error) error
	// describe checks the credential and says whose it is.
	describe(context.Context) (string, error)
	ListScopes(context.Context, scope.Pattern, forge.Cursor) ([]scope.Info, forge.Cursor, error)
}

// APIURL returns the root of the REST API of the GitHub at webURL.
func APIURL(webURL string) string {
	address, err := scope.ParseAddress(webURL)
	if err == nil && (address.Host == "github.com" || strings.HasSuffix(address.Host, ".ghe.com")) {
		return (&url.URL{Scheme: "https", Host: "api." + address.Host}).String()
	}
	return strings.TrimSuffix(strings.TrimRight(webURL, "/"), "/api/v3") + "/api/v3"
}

// session makes requests with one bearer token, within the limits that GitHub puts on it.
type session struct {
	api      *API
	bearer   string
	budget   *budget
	priority forge.Priority
	// noRedirects keeps even a GET from following a rename, to a name whose grant has not been checked.
	noRedirects bool
}

func (a *API) session(bearer string, limits *budget, p forge.Priority) session {
	return session{api: a, bearer: bearer, budget: limits, priority: p}
}

// send makes a request, which is conditional if there is an ETag. Only a GET follows redirects.
func (s session) send(ctx context.Context, method, path, etag string, into any) (transport.Response, error) {
	if err := s.budget.admit(ctx, method, s.priority, s.api.Now()); err != nil {
		return transport.Response{}, err
	}
	header := http.Header{
		"Authorization": {"Bearer " + s.bearer},
		"Accept":        {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"},
	}
	if etag != "" {
		header.Set("If-None-Match", etag)
	}
	follow := method == http.MethodGet && !s.noRedirects
	request := transport.Request{Method: method, Path: path, Header: header, Follow: follow}
	response, err := s.api.Send(ctx, request)
	if err != nil || s.budget.observe(method, response, s.api.Now()) {
		return response, cmp.Or(err, errLimited)
	}
	return response, response.Decode(into, fromAPI)
}

func (s session) call(ctx context.Context, method, path string, into any) error {
	_, err := s.send(ctx, method, path, "", into)
	return err
}

// fromAPI recognises the API's errors: unlike a proxy's, they have a request ID and a link to the manual.
func fromAPI(response transport.Response) bool {
	var apiError struct {
		URL string `json:"documentation_url"`
	}
	return json.Unmarshal(response.Body, &apiError) == nil && apiError.URL != "" &&
		response.Header.Get("X-GitHub-Request-Id") != ""
}

// pathOf is safe because a scope's names hold no "#", "?", "%" or "/", and are never dots alone.
func pathOf(s scope.Scope) string {
	switch s.Level {
	case scope.Repository:
		return "/repos/" + s.String()
	case scope.Enterprise:
		return "/" + s.String()
	}
	return "/orgs/" + s.Owner
}

func pageQuery(at forge.Cursor) string {
	return fmt.Sprintf("?per_page=%d&page=%d", pageSize, at.Page+1)
}

// callIn makes a request under a scope's path. A 404 there does not show that the scope is missing: it is also what
// a credential without admin rights gets.
func (a *API) callIn(ctx context.Context, name scope.Scope, p forge.Priority, method, path string, into any) error {
	err := a.with(ctx, name, p, func(s session) error { return s.call(ctx, method, pathOf(name)+path, into) })
	if errors.Is(err, scope.ErrMissing) {
		return forge.ErrNotFound
	}
	return err
}

// issuedToken is a registration token or an installation's access token.
type issuedToken struct {
	Token   string
	Expires time.Time `json:"expires_at"`
}

var errUser = forge.Errorf(forge.WrongType, "GitHub has no runners for a user: name one of the user's repositories")

// Mint implements forge.Driver.
func (a *API) Mint(ctx context.Context, info scope.Info) (forge.Token, error) {
	if info.IsUser {
		return forge.Token{}, errUser
	}
	var issued issuedToken
	err := a.callIn(ctx, info.Canonical, forge.KnownToken, http.MethodPost, "/actions/runners/registration-token", &issued)
	switch {
	case err != nil || !forge.LooksLikeToken(issued.Token) || issued.Expires.IsZero():
		return forge.Token{}, cmp.Or(err, forge.ErrNotAPI)
	case !issued.Expires.After(a.Now()):
		return forge.Token{}, forge.Errorf(forge.BadAnswer, "the forge sent a token that has already expired")
	}
	return forge.NewToken(issued.Token, issued.Expires), nil
}

// Deprecation implements forge.Deprecator.
func (a *API) Deprecation(ctx context.Context, name scope.Scope, version string) (scope.Deprecation, error) {
	var answer struct {
		Version      string    `json:"runner_version"`
		Registration time.Time `json:"registration_deprecates_at"`
		Runtime      time.Time `json:"runtime_deprecates_at"`
	}
	path := "/actions/runners/deprecations/" + url.PathEscape(version)
	if err := a.callIn(ctx, name, forge.UnseenCheck, http.MethodGet, path, &answer); err != nil || answer.Version == "" {
		return scope.Deprecation{}, cmp.Or(err, forge.ErrNotAPI)
	}
	return scope.Deprecation{Registration: answer.Registration, Runtime: answer.Runtime}, nil
}

// Identify implements forge.Driver.
func (a *API) Identify(ctx context.Context) (forge.Identity, error) {
	account, err := a.describe(ctx)
	if errors.Is(err, forge.ErrNotFound) {
		err = forge.ErrNotAPI // GitHub has these paths for every credential
	}
	return forge.Identity{Server: "github at " + a.URL(), Account: account}, err
}

// Rights implements forge.Driver.
func (a *API) Rights(level scope.Level) string {
	switch level {
	case scope.Repository:
		return `the repository permission "Administration: write", or as a classic token of a repository admin the scope repo`
	case scope.Enterprise:
		return "the classic scope manage_runners:enterprise"
	}
	return `the organisation permission "Self-hosted runners: write", or as a classic token the scope admin:org`
}
