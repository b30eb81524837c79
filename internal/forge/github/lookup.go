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

// entity is a repository, an organisation, a user or a list of runners.
type entity struct {
	ID       int64
	FullName string `json:"full_name"`
	Login    string
	Type     string
	Created  time.Time `json:"created_at"`
	Archived bool
	forge.RunnerList

	etag string
}

func (a *API) infoOf(level scope.Level) func(entity) (scope.Info, error) {
	return func(e entity) (scope.Info, error) {
		return forge.WithName(cmp.Or(e.FullName, e.Login), level, scope.Info{
			ID: e.ID, Created: a.Local(e.Created), Archived: e.Archived, IsUser: e.Type != "" && e.Type != "Organization",
		})
	}
}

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
	err := a.with(ctx, name, p, func(s session) (err error) {
		if found, err = s.read(ctx, path); name.Level == scope.Owner && errors.Is(err, forge.ErrNotFound) {
			found, err = s.read(ctx, "/users/"+name.Owner)
		}
		return err
	})
	switch {
	case err != nil:
		return scope.Info{}, err
	case name.Level == scope.Enterprise && found.Runners != nil:
		return scope.Info{Canonical: name}, nil
	}
	return a.infoOf(name.Level)(found)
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
