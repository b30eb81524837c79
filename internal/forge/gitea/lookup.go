package gitea

import (
	"context"
	"errors"
	"net/http"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

var errNoEnterprises = forge.Errorf(forge.WrongType, "only GitHub has enterprises")

// Lookup implements forge.Forge.
func (f *Forge) Lookup(ctx context.Context, name scope.Scope) (scope.Info, error) {
	s, err := f.open(ctx, f.client.Following())
	if err != nil {
		return scope.Info{}, err
	}
	switch name.Level {
	case scope.Repository:
		return f.repository(s, name)
	case scope.Owner:
		return f.owner(s, name.Owner)
	case scope.Instance:
		_, err := s.version()
		return scope.Info{Canonical: name}, err
	}
	return scope.Info{}, errNoEnterprises
}

func (f *Forge) repository(s *session, name scope.Scope) (scope.Info, error) {
	repo, response, err := s.GetRepo(name.Owner, name.Repo)
	if err != nil {
		return scope.Info{}, s.missingOrUnknown(scope.Repository, response, err)
	}
	return forge.Named(repo.FullName, scope.Repository, scope.Info{
		ID: repo.ID, Created: f.client.Local(repo.Created), Archived: repo.Archived, ActionsOff: !repo.HasActions,
	})
}

// owner tries the organisation first, since /users answers for both kinds.
func (f *Forge) owner(s *session, name string) (scope.Info, error) {
	if id, known := f.users.GetIfPresent(name); known {
		if info, err := f.user(s, name); err != nil || info.ID == id {
			return info, err
		}
		f.users.Invalidate(name)
	}
	org, response, err := s.GetOrg(name)
	if err == nil {
		return forge.Named(org.UserName, scope.Owner, scope.Info{ID: org.ID}) //nolint:staticcheck // older servers send no "name"
	}
	noOrganisation := says(response, http.StatusNotFound)
	if !noOrganisation && !says(response, http.StatusForbidden) { // a credential for users alone may not ask
		return scope.Info{}, failure(response, err)
	}
	info, err := f.user(s, name)
	switch {
	case err == nil && noOrganisation:
		f.users.Set(name, info.ID)
	case errors.Is(err, forge.ErrForbidden) && noOrganisation:
		err = forge.Errorf(forge.Refused, "no such organisation, and the credential needs read:user to look for a user")
	}
	return info, err
}

func (f *Forge) user(s *session, name string) (scope.Info, error) {
	user, response, err := s.GetUserInfo(name)
	if err != nil {
		f.users.Invalidate(name)
		return scope.Info{}, s.missingOrUnknown(scope.Owner, response, err)
	}
	return forge.Named(user.UserName, scope.Owner, scope.Info{ID: user.ID, Created: f.client.Local(user.Created), IsUser: true})
}

func (s *session) version() (string, error) {
	version, response, err := s.ServerVersion()
	if err == nil && version == "" {
		return "", forge.ErrForeign
	}
	return version, failure(response, err)
}
