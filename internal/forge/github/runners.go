package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

// Records implements forge.Driver. Pages are read with their ETags, so an unchanged list costs nothing of the limit.
func (a *API) Records(ctx context.Context, info scope.Info) (records []scope.Record, err error) {
	if info.IsUser {
		return nil, nil // GitHub has no runners for a user
	}
	err = a.with(ctx, info.Canonical, forge.Background, func(s session) (err error) {
		s.noRedirects = true
		records, err = forge.Collect(func(r scope.Record) int64 { return r.ID }, func(page int) ([]scope.Record, int, error) {
			list, err := s.read(ctx, pathOf(info.Canonical)+"/actions/runners"+pageQuery(forge.Cursor{Page: page}))
			if err != nil {
				return nil, 0, err
			}
			return list.Records(info.Ref())
		})
		return err
	})
	if errors.Is(err, forge.ErrForbidden) || errors.Is(err, scope.ErrMissing) { // a 404 also means too few rights
		return nil, forge.Errorf(forge.NotAllowed, "to list runners, the credential needs %s", a.Rights(info.Canonical.Level))
	}
	return records, err
}

// DeleteRecord implements forge.Driver.
func (a *API) DeleteRecord(ctx context.Context, in scope.Info, id int64) error {
	err := a.callIn(ctx, in.Canonical, forge.Background, http.MethodDelete, fmt.Sprint("/actions/runners/", id), nil)
	if errors.Is(err, forge.ErrForbidden) {
		return forge.Errorf(forge.NotAllowed, "to delete a runner, the credential needs %s", a.Rights(in.Canonical.Level))
	}
	return err
}

// Jobs implements forge.Driver. GitHub lists jobs only for one workflow run at a time.
func (a *API) Jobs(context.Context, scope.Info) ([]scope.Job, error) { return nil, forge.ErrNoJobList }
