package gitea

import (
	"cmp"
	"context"
	"net/http"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

var errOtherUser = forge.Errorf(forge.Refused,
	"the credential is neither that user's nor a site admin's with write:user")

// Mint implements forge.Driver. The forge returns the scope's current token, and creates one only if there is none.
func (c *Client) Mint(ctx context.Context, info scope.Info) (forge.Token, error) {
	s, root, err := c.session().runnersPath(ctx, info)
	if err != nil {
		return forge.Token{}, err
	}
	var answer struct{ Token string }
	path := root + "/actions/runners/registration-token"
	getPath := path
	if info.Canonical.Level == scope.Instance {
		getPath = "/admin/runners/registration-token" // the one path that every version has
	}
	method := http.MethodPost
	if c.product == scope.Forgejo {
		method, path = http.MethodGet, getPath
	}
	response, err := s.call(ctx, method, path, &answer)
	noRoute := response.Status == http.StatusMethodNotAllowed || response.Status == http.StatusNotFound
	if method == http.MethodPost && noRoute { // Gitea before 1.24
		response, err = s.call(ctx, http.MethodGet, getPath, &answer)
	}
	switch {
	case info.ActionsOff && response.Status == http.StatusNotFound:
		return forge.Token{}, forge.Errorf(forge.Refused, "Actions is turned off for the repository")
	case err != nil || !forge.LooksLikeToken(answer.Token):
		return forge.Token{}, cmp.Or(err, forge.ErrNotAPI)
	}
	return forge.NewToken(answer.Token, time.Time{}), nil
}

// runnersPath returns the session and the path under which a scope's runners are managed.
func (s session) runnersPath(ctx context.Context, info scope.Info) (_ session, root string, _ error) {
	switch name := info.Canonical; {
	case name.Level == scope.Repository:
		return s, "/repos/" + name.String(), nil
	case name.Level == scope.Instance:
		return s, "/admin", nil
	case !info.IsUser:
		return s, "/orgs/" + name.Owner, nil
	}
	// /user belongs to whoever the forge takes the caller for, and a proxy may drop the Sudo header, so the forge must
	// confirm the user each time. Only a site admin may send that header, even with its own name.
	for _, s.sudo = range []string{info.Canonical.Owner, ""} {
		var user sdk.User
		response, err := s.call(ctx, http.MethodGet, "/user", &user)
		if err == nil && user.ID == info.ID || err != nil && response.Status != http.StatusForbidden {
			return s, "/user", err
		}
	}
	return s, "", errOtherUser
}

// Rights implements forge.Driver.
func (c *Client) Rights(level scope.Level) string {
	switch level {
	case scope.Repository:
		return "write:repository, from the repository's owner or a site admin"
	case scope.Instance:
		return "write:admin, from a site admin"
	}
	return "write:organization from an owner of the organisation, or write:user from the user; a site admin can do both"
}
