package github

import (
	"context"
	"errors"
	"net/url"
	"time"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

// Deprecation implements forge.Deprecator. go-github has no method for it.
func (f *Forge) Deprecation(ctx context.Context, name scope.Scope, version string) (scope.Deprecation, error) {
	var answer struct {
		Version      string    `json:"runner_version"`
		Registration time.Time `json:"registration_deprecates_at"`
		Runtime      time.Time `json:"runtime_deprecates_at"`
	}
	err := f.credential.with(ctx, name, func(s *session) error {
		return failure(s.get(ctx, pathOf(name)+"/actions/runners/deprecations/"+url.PathEscape(version), "", &answer))
	})
	switch {
	case errors.Is(err, scope.ErrMissing): // of the version or the route, not of the scope
		return scope.Deprecation{}, errNotFound
	case err != nil:
		return scope.Deprecation{}, err
	case answer.Version == "":
		return scope.Deprecation{}, forge.ErrForeign
	}
	return scope.Deprecation{Registration: answer.Registration, Runtime: answer.Runtime}, nil
}
