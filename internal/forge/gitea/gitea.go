// Package gitea speaks to Gitea and to Forgejo, which began as the same API.
package gitea

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/maypok86/otter/v2"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

// Forge is one Gitea or Forgejo server.
type Forge struct {
	product    scope.ForgeType
	client     *transport.Client
	credential transport.TokenFile
	users      *otter.Cache[string, int64] // owners known not to be organisations, with their IDs
}

// New returns a forge of the type scope.Gitea or scope.Forgejo.
func New(product scope.ForgeType, client *transport.Client, credential transport.TokenFile) *Forge {
	return &Forge{product: product, client: client, credential: credential, users: forge.NewCache[string, int64]()}
}

// Now implements forge.Forge.
func (f *Forge) Now() time.Time { return f.client.Now() }

// session is a few calls under one credential, even if the file changes between them.
type session struct {
	*sdk.Client // it holds the context, so it cannot be shared
	ctx         context.Context
	product     scope.ForgeType
	http        *http.Client
	url         string
	header      http.Header
}

func (f *Forge) open(ctx context.Context, client *http.Client) (*session, error) {
	token, err := f.credential.Read()
	if err != nil {
		return nil, err
	}
	api, err := sdk.NewClient(f.client.URL(), sdk.SetContext(ctx), sdk.SetHTTPClient(client), sdk.SetToken(token),
		sdk.SetUserAgent(forge.UserAgent), sdk.SetGiteaVersion("")) // or it would ask for the version first
	header := http.Header{"Authorization": {"token " + token}, "User-Agent": {forge.UserAgent}}
	return &session{Client: api, ctx: ctx, product: f.product, http: client, url: f.client.URL(), header: header}, err
}

// actAs makes the session's further calls in a user's name, or with "" in its own.
func (s *session) actAs(user string) {
	s.SetSudo(user)
	s.header.Del("Sudo")
	if user != "" {
		s.header.Set("Sudo", user)
	}
}

// get makes a call that the SDK has no method for.
func (s *session) get(ctx context.Context, path string, answer any) (*sdk.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header = s.header.Clone()
	response, err := s.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return &sdk.Response{Response: response}, forge.StatusError(response.StatusCode)
	}
	return &sdk.Response{Response: response}, json.NewDecoder(response.Body).Decode(answer)
}

// failure replaces the SDK's error, which quotes the server.
func failure(response *sdk.Response, err error) error {
	if err == nil || response == nil {
		return forge.Plain(err)
	}
	return forge.StatusError(response.StatusCode)
}

func hasStatus(response *sdk.Response, status int) bool {
	return response != nil && response.StatusCode == status
}

// says reports whether the API itself answered with an error status. Unlike a
// proxy's, its errors are JSON with a link to its own description.
func says(response *sdk.Response, status int) bool {
	var apiError struct {
		URL string `json:"url"`
	}
	return hasStatus(response, status) && json.Unmarshal(transport.Body(response.Response), &apiError) == nil &&
		strings.HasSuffix(apiError.URL, "/api/swagger")
}

// account returns whom the forge takes the session for, or nil if it knows the
// credential but that may not read users. A stranger gets an error.
func (s *session) account() (*sdk.User, error) {
	user, response, err := s.GetMyUserInfo()
	switch {
	case says(response, http.StatusForbidden):
		return nil, nil
	case err != nil:
		return nil, failure(response, err)
	case user.ID <= 0:
		return nil, forge.ErrForeign
	}
	return user, nil
}
