package gitea

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"k8s.io/apimachinery/pkg/util/version"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

const searchSize = 20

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

// missingOrUnknown believes a 404 only if it is the API's own, the forge knows the credential, a search agrees, and
// the credential is not one from which private scopes are hidden.
func (s *session) missingOrUnknown(level scope.Level, response *sdk.Response, err error) error {
	switch {
	case !hasStatus(response, http.StatusNotFound):
		return failure(response, err)
	case !says(response, http.StatusNotFound):
		return forge.ErrForeign404
	}
	// /version would not do: it answers anyone, as when a proxy drops the Authorization header.
	account, err := s.account()
	if err != nil {
		return err
	}
	// After a rename, the 404 is for the name at the end of the redirects.
	segments := strings.Split(strings.ToLower(response.Request.URL.Path), "/")
	name := scope.Scope{Level: level, Owner: segments[len(segments)-1]}
	if level == scope.Repository {
		name.Owner, name.Repo = segments[len(segments)-2], name.Owner
	}
	if err := s.checkSearch(name); err != nil {
		return err
	}
	return cmp.Or(s.checkRestriction(account), scope.ErrMissing)
}

// checkSearch returns an error if the repository search contradicts a 404 for the name.
func (s *session) checkSearch(name scope.Scope) error {
	// "owner/repo" would be narrower, but on PostgreSQL it misses an owner whose name has capitals.
	repos, response, err := s.SearchRepos(sdk.SearchRepoOptions{
		ListOptions: sdk.ListOptions{PageSize: searchSize}, Keyword: cmp.Or(name.Repo, name.Owner+"/"),
	})
	switch {
	case name.Level == scope.Owner && says(response, http.StatusForbidden):
		return nil // a credential for owners alone may not search
	case err != nil:
		return failure(response, err)
	case repos == nil:
		return forge.ErrForeign
	}
	found := forge.Scopes(repos, func(r *sdk.Repository) string { return r.FullName })
	if slices.ContainsFunc(found, name.Covers) {
		return errHidden[name.Level]
	}
	if len(found) == 0 || response.Header.Get("X-Total-Count") == strconv.Itoa(len(found)) {
		return nil
	}
	// The name may be on a later page. Enforced two-factor authentication hides every repository, so reading any
	// one of them rules it out, however many pages there are.
	_, response, err = s.GetRepo(found[0].Owner, found[0].Repo)
	if says(response, http.StatusNotFound) {
		return errHidden[scope.Repository]
	}
	return failure(response, err)
}

// checkRestriction returns an error if the credential is known to get 404 for private scopes that exist.
func (s *session) checkRestriction(account *sdk.User) error {
	restricted, err := s.isRestricted(account)
	if !restricted {
		return err
	}
	text, err := s.version()
	if v, malformed := version.ParseGeneric(text); malformed == nil && v.LessThan(hidesPrivateSince[s.product]) {
		return nil
	}
	return cmp.Or(err, errRestricted)
}

// isRestricted reports whether the forge shows the token to be public-only, or limited to selected repositories.
func (s *session) isRestricted(account *sdk.User) (bool, error) {
	if s.product == scope.Gitea {
		// Gitea refuses this call to any public-only token, and says "public-only" in the refusal.
		response, err := s.get(s.ctx, "/api/v1/notifications/new", &struct{}{})
		if says(response, http.StatusForbidden) {
			return bytes.Contains(transport.Body(response.Response), []byte("public-only")), nil
		}
		return false, failure(response, err)
	}
	if account == nil {
		return false, nil // Forgejo describes a token only if it may read its user
	}
	type listed struct {
		LastEight    string `json:"token_last_eight"`
		Scopes       []string
		Repositories []struct{}
	}
	var tokens []listed
	response, err := s.get(s.ctx, "/api/v1/users/"+account.UserName+"/tokens", &tokens)
	if says(response, http.StatusUnauthorized) || says(response, http.StatusForbidden) {
		return false, nil // older versions list tokens only for a password
	}
	return slices.ContainsFunc(tokens, func(t listed) bool {
		return t.LastEight != "" && strings.HasSuffix(s.header.Get("Authorization"), t.LastEight) &&
			(slices.Contains(t.Scopes, "public-only") || t.Repositories != nil)
	}), failure(response, err)
}
