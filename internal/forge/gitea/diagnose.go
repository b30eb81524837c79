package gitea

import (
	"context"
	"net/http"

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
	return identity, err
}

// Visible implements forge.Forge.
func (f *Forge) Visible(ctx context.Context, level scope.Level) ([]scope.Scope, error) {
	s, err := f.open(ctx, f.client.Following())
	if err != nil {
		return nil, err
	}
	page := sdk.ListOptions{PageSize: pageSize}
	if level == scope.Owner {
		orgs, response, err := s.ListOrgs(sdk.ListOrgsOptions{ListOptions: page})
		return forge.Scopes(orgs, func(o *sdk.Organization) string { return o.UserName }), failure(response, err) //nolint:staticcheck // older servers send no "name"
	}
	repos, response, err := s.SearchRepos(sdk.SearchRepoOptions{ListOptions: page, Sort: "updated", Order: "desc"})
	return forge.Scopes(repos, func(r *sdk.Repository) string { return r.FullName }), failure(response, err)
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
