package github

import (
	"context"
	"errors"
	"net/http"

	gh "github.com/google/go-github/v93/github"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

// tagged is an answer with its ETag. Asking whether it still holds is free.
type tagged struct {
	etag string
	info scope.Info
}

// Lookup implements forge.Forge.
func (f *Forge) Lookup(ctx context.Context, name scope.Scope) (info scope.Info, err error) {
	if name.Level == scope.Instance {
		return scope.Info{}, forge.Errorf(forge.WrongType, "GitHub has no instance-wide runners")
	}
	err = f.credential.with(ctx, name, func(s *session) error {
		info, err = f.lookUp(ctx, s, name)
		return err
	})
	info.Created = f.client.Local(info.Created)
	return info, err
}

func (f *Forge) lookUp(ctx context.Context, s *session, name scope.Scope) (scope.Info, error) {
	switch name.Level {
	case scope.Repository:
		return conditional(ctx, f, s, pathOf(name), func(r *gh.Repository) (scope.Info, error) {
			return forge.Named(r.GetFullName(), scope.Repository, scope.Info{ID: r.GetID(), Created: r.GetCreatedAt().Time, Archived: r.GetArchived()})
		})
	case scope.Enterprise: // the REST API has no record of an enterprise itself
		return conditional(ctx, f, s, pathOf(name)+"/actions/runners?per_page=1", func(r *gh.Runners) (scope.Info, error) {
			if r.Runners == nil {
				return scope.Info{}, forge.ErrForeign
			}
			return scope.Info{Canonical: name}, nil
		})
	}
	info, err := conditional(ctx, f, s, pathOf(name), func(o *gh.Organization) (scope.Info, error) {
		return forge.Named(o.GetLogin(), scope.Owner, scope.Info{ID: o.GetID(), Created: o.GetCreatedAt().Time})
	})
	if errors.Is(err, errNotFound) {
		return conditional(ctx, f, s, "users/"+name.Owner, userInfo)
	}
	return info, err
}

func userInfo(u *gh.User) (scope.Info, error) {
	return forge.Named(u.GetLogin(), scope.Owner, scope.Info{ID: u.GetID(), Created: u.GetCreatedAt().Time, IsUser: u.GetType() != "Organization"})
}

// conditional gets a path, unless it has not changed since the last time.
func conditional[T any](ctx context.Context, f *Forge, s *session, path string, read func(*T) (scope.Info, error)) (scope.Info, error) {
	last, known := f.answers.GetIfPresent(path)
	answer := new(T)
	response, err := s.get(ctx, path, last.etag, answer)
	if known && response != nil && response.StatusCode == http.StatusNotModified {
		return last.info, nil
	}
	if err != nil {
		return scope.Info{}, failure(response, err)
	}
	info, err := read(answer)
	if etag := response.Header.Get("ETag"); err == nil && etag != "" {
		f.answers.Set(path, tagged{etag, info})
	}
	return info, err
}
