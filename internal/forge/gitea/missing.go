package gitea

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"k8s.io/apimachinery/pkg/util/version"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

var errRestricted = forge.Errorf(forge.Refused,
	"the forge answers 404, but the credential is limited to public or selected repositories, so it may only be hidden")

// errHidden is the result when a search contradicts a 404.
var errHidden = map[scope.Level]error{
	scope.Repository: forge.Errorf(forge.Refused, "the forge answers 404 for repositories that its search lists; "+
		"it probably enforces two-factor authentication, which the credential's account has not set up"),
	scope.Owner: forge.Errorf(forge.Refused, "the forge answers 404 for an owner whose repositories its search lists; "+
		"the credential's account is probably not a member of it"),
}

// hidesPrivateSince is the first version that answers a restricted token with 404 instead of 403.
var hidesPrivateSince = map[scope.ForgeType]*version.Version{
	scope.Gitea:   version.MustParseGeneric("1.26.2"),
	scope.Forgejo: version.MustParseGeneric("15.0"),
}

// missingOrUnknown judges the error from reading a path. It believes a 404 only if that is the API's own, the forge
// knows the credential, a search agrees, and the credential is not one from which private scopes are hidden.
func (s session) missingOrUnknown(ctx context.Context, level scope.Level, path string, err error) error {
	if !errors.Is(err, forge.ErrNotFound) {
		return err
	}
	// Everything private is a 404 if a proxy drops the Authorization header. /version would answer even then.
	user, err := s.self(ctx)
	if err != nil {
		return err
	}
	// After a rename, the 404 is for the name at the end of the redirects.
	segments := strings.Split(strings.ToLower(path), "/")
	name := scope.Scope{Level: level, Owner: segments[len(segments)-1]}
	if level == scope.Repository {
		name.Owner, name.Repo = segments[len(segments)-2], name.Owner
	}
	if err := s.checkSearch(ctx, name); err != nil {
		return err
	}
	if restricted, err := s.isRestricted(ctx, user); !restricted {
		return cmp.Or(err, scope.ErrMissing)
	}
	text, err := s.version(ctx)
	if v, malformed := version.ParseGeneric(text); malformed == nil && v.LessThan(hidesPrivateSince[s.product]) {
		return scope.ErrMissing
	}
	return cmp.Or(err, errRestricted)
}

// checkSearch returns an error if the repository search contradicts a 404 for the name.
func (s session) checkSearch(ctx context.Context, name scope.Scope) error {
	// "owner/repo" would be narrower, but on PostgreSQL it can miss an owner whose name has capitals.
	found, complete, err := s.search(ctx, "limit=20&q="+url.QueryEscape(cmp.Or(name.Repo, name.Owner+"/")))
	switch {
	case name.Level == scope.Owner && errors.Is(err, forge.ErrForbidden):
		return nil // a credential for owners alone may not search
	case slices.ContainsFunc(found, func(repo scope.Info) bool { return name.Covers(repo.Canonical) }):
		return errHidden[name.Level]
	case err != nil || complete || len(found) == 0:
		return err
	}
	// The name may be on a later page. Enforced two-factor authentication hides every repository, so reading any one
	// of them rules it out, however many pages there are.
	if _, _, err = s.repository(ctx, found[0].Canonical); errors.Is(err, forge.ErrNotFound) {
		return errHidden[scope.Repository]
	}
	return err
}

// isRestricted reports whether the forge shows the token to be public-only, or limited to selected repositories.
func (s session) isRestricted(ctx context.Context, user sdk.User) (bool, error) {
	if s.product == scope.Gitea {
		// A public-only token is refused this call, in words that say so.
		response, err := s.get(ctx, "/notifications/new", &struct{}{})
		if errors.Is(err, forge.ErrForbidden) {
			return bytes.Contains(response.Body, []byte("public-only")), nil
		}
		return false, err
	}
	if user.ID == 0 {
		return false, nil // Forgejo describes a token only if it may read its user
	}
	type listed struct {
		LastEight    string `json:"token_last_eight"`
		Scopes       []string
		Repositories []struct{}
	}
	var tokens []listed
	_, err := s.get(ctx, "/users/"+url.PathEscape(user.UserName)+"/tokens", &tokens)
	if errors.Is(err, forge.ErrUnauthorized) || errors.Is(err, forge.ErrForbidden) {
		return false, nil // older versions list tokens only for a password
	}
	return slices.ContainsFunc(tokens, func(t listed) bool {
		return t.LastEight != "" && strings.HasSuffix(s.token, t.LastEight) &&
			(slices.Contains(t.Scopes, "public-only") || t.Repositories != nil)
	}), err
}
