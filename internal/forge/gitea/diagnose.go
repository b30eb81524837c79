package gitea

import (
	"context"
	"net/http"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

const pageSize = 50

// Identify implements forge.Forge.
func (f *Forge) Identify(ctx context.Context) (forge.Identity, error) {
	s, err := f.open(ctx, f.client.Following())
	if err != nil {
		return forge.Identity{}, err
	}
	version, err := s.version()
	if err != nil {
		return forge.Identity{}, err
	}
	// Version numbers no longer tell the two apart; a route that only Forgejo has does.
	product := scope.Forgejo
	if response, err := s.get(ctx, "/api/forgejo/v1/version", &struct{}{}); hasStatus(response, http.StatusNotFound) {
		product = scope.Gitea
	} else if err != nil {
		return forge.Identity{}, failure(response, err)
	}
	if product != f.product {
		return forge.Identity{}, forge.Errorf(forge.WrongType, "the type is set to %s, but the server is %s", f.product, product)
	}
	identity := forge.Identity{Server: string(product) + " " + forge.Word(version), Account: "accepted"}
	account, err := s.account()
	if account != nil {
		identity.Account = "signed in as " + forge.Word(account.UserName)
	}
	if err == nil {
		identity.ActionsOff, err = s.actionsOff()
	}
	return identity, err
}

// actionsOff calls the runner service's ping, which needs no credential.
func (s *session) actionsOff() (bool, error) {
	const ping = "/api/actions/ping.v1.PingService/Ping"
	request, err := http.NewRequestWithContext(s.ctx, http.MethodPost, s.url+ping, strings.NewReader("{}"))
	if err != nil {
		return false, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {forge.UserAgent}}
	response, err := s.http.Do(request)
	if err != nil {
		return false, err
	}
	return response.StatusCode == http.StatusNotFound, response.Body.Close()
}

// ListScopes implements forge.Forge.
func (f *Forge) ListScopes(ctx context.Context, p scope.Pattern, at forge.Cursor) ([]scope.Scope, forge.Cursor, error) {
	s, err := f.open(ctx, f.client.Following())
	if err != nil {
		return nil, at, err
	}
	page := sdk.ListOptions{Page: at.Page + 1, PageSize: pageSize}
	if p.Level() == scope.Owner {
		owners, err := s.listOwners(page)
		return owners, at.Next(len(owners) > 0), err
	}
	search := sdk.SearchRepoOptions{ListOptions: page, Sort: "id", Order: "asc"}
	if owner := p.Owner(); !owner.HasWildcard() {
		if info, err := f.owner(s, owner.String()); err == nil {
			search.OwnerID = info.ID
		} else { // a credential for repositories alone may not look an owner up
			search.Keyword = owner.String() + "/"
		}
	}
	repos, response, err := s.SearchRepos(search)
	listed := forge.Scopes(repos, func(r *sdk.Repository) string { return r.FullName })
	return listed, at.Next(len(repos) > 0), failure(response, err)
}

// listOwners returns a page of organisations and one of users. The credential may have the right to only one.
func (s *session) listOwners(page sdk.ListOptions) ([]scope.Scope, error) {
	orgs, response, err := s.ListOrgs(sdk.ListOrgsOptions{ListOptions: page})
	users, usersResponse, usersErr := s.SearchUsers(sdk.SearchUsersOption{ListOptions: page})
	if usersErr == nil && says(response, http.StatusForbidden) {
		err = nil
	} else if err == nil && !says(usersResponse, http.StatusForbidden) && !says(usersResponse, http.StatusNotFound) {
		response, err = usersResponse, usersErr
	}
	return append(
		forge.Scopes(orgs, func(o *sdk.Organization) string { return o.UserName }), //nolint:staticcheck // older servers send no "name"
		forge.Scopes(users, func(u *sdk.User) string { return u.UserName })...), failure(response, err)
}

// Rights implements forge.Forge.
func (f *Forge) Rights(level scope.Level) string {
	switch level {
	case scope.Repository:
		return "write:repository, from the repository's owner or a site admin"
	case scope.Instance:
		return "write:admin, from a site admin"
	default:
		return "write:organization from an owner of the organisation, or write:user from the user; a site admin can do both"
	}
}
