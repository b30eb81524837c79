package gitea

import (
	"context"
	"errors"
	"fmt"

	sdk "code.gitea.io/sdk/gitea"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

const pageSize = 50

func (c *Client) repositoryInfo(r *sdk.Repository) (scope.Info, error) {
	return forge.WithName(r.FullName, scope.Repository, scope.Info{
		ID: r.ID, Created: c.Local(r.Created), Archived: r.Archived, ActionsOff: !r.HasActions,
	})
}

// Lookup implements forge.Driver.
func (c *Client) Lookup(ctx context.Context, name scope.Scope, _ forge.Priority) (scope.Info, error) {
	switch s := c.session(); name.Level {
	case scope.Repository:
		repo, response, err := s.repository(ctx, name)
		if err != nil {
			return scope.Info{}, s.missingOrUnknown(ctx, name.Level, response.Path, err)
		}
		return c.repositoryInfo(repo)
	case scope.Owner:
		return s.owner(ctx, name.Owner)
	case scope.Instance:
		_, err := s.version(ctx)
		return scope.Info{Canonical: name}, err
	}
	return scope.Info{}, forge.Errorf(forge.WrongType, "only GitHub has enterprises")
}

func (s session) repository(ctx context.Context, name scope.Scope) (*sdk.Repository, transport.Response, error) {
	return withSDK(ctx, s, func(api *sdk.Client) (*sdk.Repository, *sdk.Response, error) {
		return api.GetRepo(name.Owner, name.Repo)
	})
}

// owner tries the organisation first, since /users answers for both kinds.
func (s session) owner(ctx context.Context, name string) (scope.Info, error) {
	if id, known := s.users.GetIfPresent(name); known {
		if info, err := s.user(ctx, name); err != nil || info.ID == id {
			return info, err
		}
		s.users.Invalidate(name)
	}
	org, _, err := withSDK(ctx, s, func(api *sdk.Client) (*sdk.Organization, *sdk.Response, error) {
		return api.GetOrg(name)
	})
	noOrganisation := errors.Is(err, forge.ErrNotFound)
	if err == nil {
		return organisationInfo(org)
	} else if !noOrganisation && !errors.Is(err, forge.ErrForbidden) { // a credential for users alone may not ask
		return scope.Info{}, err
	}
	info, err := s.user(ctx, name)
	switch {
	case noOrganisation && err == nil:
		s.users.Set(name, info.ID)
	case noOrganisation && errors.Is(err, forge.ErrForbidden):
		err = forge.Errorf(forge.Refused, "no such organisation, and the credential needs read:user to look for a user")
	}
	return info, err
}

func (s session) user(ctx context.Context, name string) (scope.Info, error) {
	user, response, err := withSDK(ctx, s, func(api *sdk.Client) (*sdk.User, *sdk.Response, error) {
		return api.GetUserInfo(name)
	})
	if err != nil {
		s.users.Invalidate(name)
		return scope.Info{}, s.missingOrUnknown(ctx, scope.Owner, response.Path, err)
	}
	return s.userInfo(user)
}

// ListScopes implements forge.Driver. A server may limit pages to any size, so the list ends with an empty one.
func (c *Client) ListScopes(ctx context.Context, p scope.Pattern, at forge.Cursor) ([]scope.Info, forge.Cursor, error) {
	s, query := c.session(), fmt.Sprintf("page=%d&limit=%d", at.Page+1, pageSize)
	if p.Level() == scope.Owner {
		owners, err := s.listOwners(ctx, query)
		return owners, at.Next(len(owners) > 0), err
	}
	if owner := p.Owner(); !owner.HasWildcard() {
		if info, err := s.owner(ctx, owner.String()); err == nil {
			query += fmt.Sprintf("&uid=%d&exclusive=true", info.ID)
		} else { // a credential for repositories alone may not look an owner up
			query += "&q=" + owner.String() + "/"
		}
	}
	repos, _, err := s.search(ctx, query+"&sort=id&order=asc")
	return repos, at.Next(len(repos) > 0), err
}

// listOwners returns a page of organisations and a page of users. The credential may have the right to only one.
func (s session) listOwners(ctx context.Context, query string) ([]scope.Info, error) {
	var orgs []*sdk.Organization
	var users struct{ Data []*sdk.User }
	_, err := s.get(ctx, "/orgs?"+query, &orgs)
	_, usersErr := s.get(ctx, "/users/search?"+query, &users)
	usersHidden := errors.Is(usersErr, forge.ErrForbidden) || errors.Is(usersErr, forge.ErrNotFound)
	if errors.Is(err, forge.ErrForbidden) || err == nil && !usersHidden {
		err = usersErr
	}
	return append(forge.Infos(orgs, organisationInfo), forge.Infos(users.Data, s.userInfo)...), err
}

// search returns one page of repositories, and whether the server says that there are no others.
func (s session) search(ctx context.Context, query string) (found []scope.Info, complete bool, err error) {
	var answer struct{ Data []*sdk.Repository }
	response, err := s.get(ctx, "/repos/search?"+query, &answer)
	if err == nil && answer.Data == nil {
		err = forge.ErrNotAPI
	}
	complete = response.Header.Get("X-Total-Count") == fmt.Sprint(len(answer.Data))
	return forge.Infos(answer.Data, s.repositoryInfo), complete, err
}
