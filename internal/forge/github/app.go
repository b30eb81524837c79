package github

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"
	"github.com/maypok86/otter/v2"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/flight"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

const (
	renewBefore    = 5 * time.Minute
	clockCorrected = 30 * time.Second
)

var errNotInstalled = forge.Errorf(forge.Refused, "the GitHub App is not installed anywhere")

// app signs in as one installation of a GitHub App for each owner.
type app struct {
	forge  *Forge
	id     string
	key    KeyFile
	budget *budget

	owners        *otter.Cache[scope.Scope, int64]
	installations *otter.Cache[int64, installation]
	signIns       flight.Group[int64, *session]
}

type installation struct {
	session *session
	expires time.Time
	budget  *budget
}

// NewApp returns a forge that signs in as a GitHub App.
func NewApp(client *transport.Client, appID string, key KeyFile) *Forge {
	f := &Forge{client: client, answers: forge.NewCache[string, tagged]()}
	f.credential = &app{
		forge: f, id: appID, key: key, budget: newBudget(),
		owners: forge.NewCache[scope.Scope, int64](), installations: forge.NewCache[int64, installation](),
	}
	return f
}

// with tries the installation that served the owner before. If that finds
// nothing, the App may have been installed anew or the repository transferred.
func (a *app) with(ctx context.Context, s scope.Scope, work func(*session) error) error {
	remembered, known := a.owners.GetIfPresent(ownerOf(s))
	if known {
		if err := a.as(ctx, remembered, work); !errors.Is(err, errNotFound) && !errors.Is(err, errUninstalled) {
			return err
		}
	}
	id, err := a.find(ctx, s)
	if errors.Is(err, errNotFound) {
		// Any installation can tell what is public from what is missing or hidden.
		id, err = a.anyInstallation(ctx)
	}
	if err != nil {
		return err
	}
	if err := a.as(ctx, id, work); !errors.Is(err, errNotFound) {
		return err
	}
	return scope.ErrMissing // find has shown that GitHub knows the App
}

func ownerOf(s scope.Scope) scope.Scope {
	if s.Level == scope.Repository {
		return scope.Scope{Level: scope.Owner, Owner: s.Owner}
	}
	return s
}

func (a *app) find(ctx context.Context, s scope.Scope) (int64, error) {
	found, err := asApp(a, func(self *session) (*gh.Installation, *gh.Response, error) {
		found := &gh.Installation{}
		response, err := self.get(ctx, pathOf(s)+"/installation", "", found)
		return found, response, err
	})
	switch {
	case err != nil:
		return 0, err
	case found.GetID() <= 0:
		return 0, forge.ErrForeign
	case s.Level == scope.Enterprise || strings.EqualFold(found.GetAccount().GetLogin(), s.Owner): // not after a transfer
		a.owners.Set(ownerOf(s), found.GetID())
	}
	return found.GetID(), nil
}

func (a *app) list(ctx context.Context) ([]*gh.Installation, error) {
	return asApp(a, func(self *session) ([]*gh.Installation, *gh.Response, error) {
		return self.Apps.ListInstallations(ctx, pageAt(forge.Cursor{}))
	})
}

func (a *app) anyInstallation(ctx context.Context) (int64, error) {
	all, err := a.list(ctx)
	if err != nil {
		return 0, err
	}
	for _, candidate := range all {
		if candidate.GetSuspendedAt().IsZero() {
			return candidate.GetID(), nil
		}
	}
	return 0, errNotInstalled
}

// asApp makes a call in the App's own name. A refusal carries GitHub's time,
// so a call that failed because the clocks differ is made again.
func asApp[T any](a *app, call func(*session) (T, *gh.Response, error)) (answer T, err error) {
	for range 2 {
		skew := time.Until(a.forge.Now())
		var self *session
		if self, err = a.self(); err != nil {
			return answer, err
		}
		var response *gh.Response
		answer, response, err = call(self)
		if err = failure(response, err); !errors.Is(err, errUnauthorized) || (time.Until(a.forge.Now())-skew).Abs() < clockCorrected {
			break
		}
	}
	return answer, err
}

func (a *app) self() (*session, error) {
	proof, err := a.key.sign(a.id, a.forge.Now())
	if err != nil {
		return nil, err
	}
	return a.forge.newSession(proof, a.budget)
}

func (a *app) describe(ctx context.Context) (string, error) {
	self, err := asApp(a, func(self *session) (*gh.App, *gh.Response, error) { return self.Apps.Get(ctx, "") })
	if err == nil {
		_, err = a.anyInstallation(ctx)
	}
	return "signed in as the App " + forge.Word(self.GetSlug()), err
}

func (a *app) listScopes(ctx context.Context, p scope.Pattern, at forge.Cursor) (scopes []scope.Scope, next forge.Cursor, err error) {
	all, err := a.list(ctx)
	if err != nil || p.Level() == scope.Owner {
		return forge.Scopes(all, func(i *gh.Installation) string { return i.GetAccount().GetLogin() }), next, err
	}
	all = slices.DeleteFunc(all, func(i *gh.Installation) bool {
		owner, _ := scope.Parse(i.GetAccount().GetLogin())
		return !p.Owner().Matches(owner)
	})
	if at.Installation >= len(all) {
		return nil, next, nil
	}
	err = a.as(ctx, all[at.Installation].GetID(), func(s *session) error {
		listed, response, err := s.Apps.ListRepos(ctx, pageAt(at))
		if err == nil {
			scopes = forge.Scopes(listed.Repositories, (*gh.Repository).GetFullName)
		}
		return failure(response, err)
	})
	if len(scopes) < pageSize {
		return scopes, forge.Cursor{Installation: at.Installation + 1}, err
	}
	return scopes, at.Next(true), err
}
