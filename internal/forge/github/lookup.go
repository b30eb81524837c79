package github

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

// entity is a repository, an organisation, a user or an enterprise's list of runners.
type entity struct {
	ID       int64
	FullName string `json:"full_name"`
	Login    string
	Type     string
	Created  time.Time `json:"created_at"`
	Archived bool
	Runners  []struct{}

	etag string
}

func (e entity) name() string { return cmp.Or(e.FullName, e.Login) }

// Lookup implements forge.Driver.
func (a *API) Lookup(ctx context.Context, name scope.Scope, p forge.Priority) (scope.Info, error) {
	path := pathOf(name)
	switch name.Level {
	case scope.Instance:
		return scope.Info{}, forge.Errorf(forge.WrongType, "GitHub has no instance-wide runners")
	case scope.Enterprise: // the REST API has no record of an enterprise itself
		path += "/actions/runners?per_page=1"
	}
	var found entity
	isUser := false
	err := a.with(ctx, name, p, func(s session) (err error) {
		if found, err = s.read(ctx, path); name.Level == scope.Owner && errors.Is(err, forge.ErrNotFound) {
			found, err = s.read(ctx, "/users/"+name.Owner)
			isUser = found.Type != "Organization"
		}
		return err
	})
	switch {
	case err != nil:
		return scope.Info{}, err
	case name.Level == scope.Enterprise && found.Runners != nil:
		return scope.Info{Canonical: name}, nil
	}
	return forge.WithName(found.name(), name.Level, scope.Info{
		ID: found.ID, Created: a.Local(found.Created), Archived: found.Archived, IsUser: isUser,
	})
}

// read gets a path with the ETag of its last answer. GitHub does not count a 304 against the hourly limit.
func (s session) read(ctx context.Context, path string) (found entity, err error) {
	last, known := s.api.entities.GetIfPresent(path)
	response, err := s.send(ctx, http.MethodGet, path, last.etag, &found)
	if known && response.Status == http.StatusNotModified {
		return last, nil
	}
	if found.etag = response.Header.Get("ETag"); err == nil && found.etag != "" {
		s.api.entities.Set(path, found)
	}
	return found, err
}
