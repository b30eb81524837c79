// Package github speaks to github.com, GitHub Enterprise Cloud with data
// residency and GitHub Enterprise Server, with a token or as an App.
package github

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"
	"github.com/maypok86/otter/v2"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

// errNotFound is GitHub's own 404. It is not yet known to mean "missing".
var errNotFound = forge.Errorf(forge.Refused, "GitHub hides that from the credential (HTTP 404)")

// Forge is one GitHub.
type Forge struct {
	client     *transport.Client
	credential credential
	answers    *otter.Cache[string, tagged] // by path
}

// credential is a token or an App.
type credential interface {
	// with runs work signed in for a scope. It returns scope.ErrMissing for
	// work's errNotFound only if GitHub is seen to know the credential.
	with(ctx context.Context, s scope.Scope, work func(*session) error) error
	// describe checks the credential and says whose it is.
	describe(context.Context) (string, error)
	listScopes(context.Context, scope.Pattern, forge.Cursor) ([]scope.Scope, forge.Cursor, error)
}

// New returns a forge that signs in with a personal access token.
func New(client *transport.Client, file transport.TokenFile) *Forge {
	f := &Forge{client: client, answers: forge.NewCache[string, tagged]()}
	f.credential = &personal{forge: f, file: file}
	return f
}

// APIURL returns the root of the REST API of the GitHub at webURL.
func APIURL(webURL string) string {
	address, err := scope.ParseAddress(webURL)
	if err == nil && (address.Host == "github.com" || strings.HasSuffix(address.Host, ".ghe.com")) {
		return (&url.URL{Scheme: "https", Host: "api." + address.Host}).String()
	}
	return strings.TrimSuffix(strings.TrimRight(webURL, "/"), "/api/v3") + "/api/v3"
}

// Now implements forge.Forge.
func (f *Forge) Now() time.Time { return f.client.Now() }

// session is one bearer token with the limits that GitHub puts on it.
type session struct {
	*gh.Client
	bearer string
}

func (f *Forge) newSession(bearer string, limits *budget) (*session, error) {
	client := f.client.Following() // for GET only, so never when minting
	client.Transport = &metered{client: f.client, budget: limits}
	base := f.client.URL() + "/"
	api, err := gh.NewClient(gh.WithHTTPClient(client), gh.WithURLs(&base, &base), gh.WithAuthToken(bearer),
		gh.WithUserAgent(forge.UserAgent), gh.WithDisableRateLimitCheck()) // its check goes by the local clock
	return &session{Client: api, bearer: bearer}, err
}

// get reads a path, unless it still has the given ETag.
func (s *session) get(ctx context.Context, path, etag string, answer any) (*gh.Response, error) {
	request, err := s.NewRequest(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	return s.Do(request, answer)
}

var (
	errUnauthorized = forge.StatusError(http.StatusUnauthorized)
	errForbidden    = forge.StatusError(http.StatusForbidden)
)

// failure replaces go-github's error, which quotes the server.
func failure(response *gh.Response, err error) error {
	switch {
	case err == nil || response == nil || forge.CauseOf(err) != "":
		return forge.Plain(err)
	case response.StatusCode == http.StatusUnauthorized:
		return errUnauthorized
	case response.StatusCode == http.StatusForbidden && fromGitHub(err):
		return errForbidden
	case response.StatusCode == http.StatusNotFound && fromGitHub(err):
		return errNotFound
	case response.StatusCode == http.StatusNotFound:
		return forge.ErrForeign404
	}
	return forge.StatusError(response.StatusCode)
}

// fromGitHub tells the API's errors from a proxy's by their request ID and link to the manual.
func fromGitHub(err error) bool {
	apiError, ok := errors.AsType[*gh.ErrorResponse](err)
	return ok && apiError.DocumentationURL != "" && apiError.Response.Header.Get("X-GitHub-Request-Id") != ""
}

// pathOf is safe because a scope's names hold no "#", "?", "%" or "/", and are never dots alone.
func pathOf(s scope.Scope) string {
	switch s.Level {
	case scope.Repository:
		return "repos/" + s.String()
	case scope.Enterprise:
		return s.String()
	default:
		return "orgs/" + s.Owner
	}
}
