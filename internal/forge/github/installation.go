package github

import (
	"context"
	"errors"

	gh "github.com/google/go-github/v93/github"

	"runnergate.io/runnergate/internal/forge"
)

var errUninstalled = forge.Errorf(forge.Refused, "the GitHub App is no longer installed there")

// as runs work as an installation, and signs in again if its token has been revoked.
func (a *app) as(ctx context.Context, id int64, work func(*session) error) error {
	held, known := a.installations.GetIfPresent(id)
	if known && held.expires.Sub(a.forge.Now()) > renewBefore {
		if err := work(held.session); !errors.Is(err, errUnauthorized) {
			return err
		}
	}
	s, err := a.signIns.Do(ctx, id, forge.Deadline, func(ctx context.Context) (*session, error) {
		return a.signIn(ctx, id, held.session)
	})
	if err != nil {
		return forge.Plain(err)
	}
	return work(s)
}

// signIn replaces the stale session, unless another call has just done so.
func (a *app) signIn(ctx context.Context, id int64, stale *session) (*session, error) {
	held, known := a.installations.GetIfPresent(id)
	if known && held.session != stale {
		return held.session, nil
	}
	if !known {
		held.budget = newBudget()
	}
	token, err := asApp(a, func(self *session) (*gh.InstallationToken, *gh.Response, error) {
		return self.Apps.CreateInstallationToken(ctx, id, nil)
	})
	switch {
	case errors.Is(err, errNotFound):
		return nil, errUninstalled
	case err != nil:
		return nil, err
	case !forge.LooksLikeToken(token.GetToken()):
		return nil, forge.ErrForeign
	}
	if held.session, err = a.forge.newSession(token.GetToken(), held.budget); err != nil {
		return nil, err
	}
	held.expires = token.GetExpiresAt().Time
	a.installations.Set(id, held)
	return held.session, nil
}
