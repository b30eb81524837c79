// Package gitea calls Gitea and Forgejo, whose APIs began as one.
package gitea

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/maypok86/otter/v2"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

const apiRoot = "/api/v1"

// Client is the forge.Driver of one Gitea or Forgejo server.
type Client struct {
	*transport.Client
	product   scope.ForgeType
	tokenFile transport.File
	users     *otter.Cache[string, int64] // owners known not to be organisations, with their IDs
	recent    *otter.Cache[string, remembered]
}

// New returns a client for a forge of the type scope.Gitea or scope.Forgejo.
func New(product scope.ForgeType, client *transport.Client, tokenFile transport.File) *Client {
	return &Client{
		Client: client, product: product, tokenFile: tokenFile,
		users: forge.NewCache[string, int64](), recent: forge.NewCache[string, remembered](),
	}
}

// session makes a few requests with one credential, even if the file changes between them.
type session struct {
	*Client
	token string // empty if the file is not usable, and then every request fails
	sudo  string // the user to act as
}

func (c *Client) session() session {
	token, _ := c.tokenFile.Token()
	return session{Client: c, token: token}
}

func (s session) send(ctx context.Context, request transport.Request, into any) (transport.Response, error) {
	if s.token == "" {
		return transport.Response{}, forge.ErrTokenFile
	}
	request.Header = http.Header{"Authorization": {"token " + s.token}}
	if s.sudo != "" {
		request.Header.Set("Sudo", s.sudo)
	}
	response, err := s.Send(ctx, request)
	if err != nil {
		return response, err
	}
	return response, response.Decode(into, fromAPI)
}

// call makes a request under /api/v1, and follows no redirect.
func (s session) call(ctx context.Context, method, path string, into any) (transport.Response, error) {
	return s.send(ctx, transport.Request{Method: method, Path: apiRoot + path}, into)
}

// get reads a path under /api/v1, and follows renames.
func (s session) get(ctx context.Context, path string, into any) (transport.Response, error) {
	return s.send(ctx, transport.Request{Method: http.MethodGet, Path: apiRoot + path, Follow: true}, into)
}

// fromAPI recognises the API's errors: unlike a proxy's, they are JSON with a link to the API's description.
func fromAPI(response transport.Response) bool {
	var apiError struct{ URL string }
	return json.Unmarshal(response.Body, &apiError) == nil && strings.HasSuffix(apiError.URL, "/api/swagger")
}

func organisationInfo(o *sdk.Organization) (scope.Info, error) {
	//nolint:staticcheck // older servers send no "name"
	return forge.WithName(o.UserName, scope.Owner, scope.Info{ID: o.ID})
}

func (c *Client) userInfo(u *sdk.User) (scope.Info, error) {
	return forge.WithName(u.UserName, scope.Owner, scope.Info{ID: u.ID, Created: c.Local(u.Created), IsUser: true})
}

// self returns the credential's user, or the zero user if the forge knows the credential but that may not read
// users. It fails if the request arrives without a valid credential.
func (s session) self(ctx context.Context) (sdk.User, error) {
	switch user, _, err := withSDK(ctx, s, (*sdk.Client).GetMyUserInfo); {
	case errors.Is(err, forge.ErrForbidden):
		return sdk.User{}, nil
	case err != nil || user.ID <= 0:
		return sdk.User{}, cmp.Or(err, forge.ErrNotAPI)
	default:
		return *user, nil
	}
}

func (s session) version(ctx context.Context) (string, error) {
	version, _, err := withSDK(ctx, s, (*sdk.Client).ServerVersion)
	if version == "" {
		return "", cmp.Or(err, forge.ErrNotAPI)
	}
	return version, nil
}

// Identify implements forge.Driver.
func (c *Client) Identify(ctx context.Context) (forge.Identity, error) {
	s := c.session()
	version, err := s.version(ctx)
	if err != nil {
		return forge.Identity{}, err
	}
	// The version numbers no longer distinguish the two products, but a route that only Forgejo has does.
	product := scope.Forgejo
	response, err := s.send(ctx, transport.Request{Method: http.MethodGet, Path: "/api/forgejo/v1/version"}, &struct{}{})
	if response.Status == http.StatusNotFound {
		product = scope.Gitea
	} else if err != nil {
		return forge.Identity{}, err
	}
	if product != c.product {
		return forge.Identity{}, forge.Errorf(forge.WrongType, "the type is set to %s, but the server is %s",
			c.product, product)
	}
	identity := forge.Identity{Server: string(product) + " " + forge.Printable(version), Account: "accepted"}
	user, err := s.self(ctx)
	if user.ID > 0 {
		identity.Account = "signed in as " + forge.Printable(user.UserName)
	}
	ping, pingErr := c.Send(ctx, transport.Request{Method: http.MethodPost, Path: "/api/actions/ping.v1.PingService/Ping"})
	identity.ActionsOff = ping.Status == http.StatusNotFound
	return identity, cmp.Or(err, pingErr)
}
