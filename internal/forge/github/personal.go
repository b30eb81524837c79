package github

import (
	"context"
	"errors"
	"sync"

	gh "github.com/google/go-github/v93/github"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

// personal is a token in a file.
type personal struct {
	forge *Forge
	file  transport.TokenFile

	mu      sync.Mutex
	current *session
}

func (p *personal) session() (*session, error) {
	token, err := p.file.Read()
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil || p.current.bearer != token {
		s, err := p.forge.newSession(token, newBudget()) // a new token may have limits of its own
		if err != nil {
			return nil, err
		}
		p.current = s
	}
	return p.current, nil
}

func (p *personal) with(ctx context.Context, _ scope.Scope, work func(*session) error) error {
	s, err := p.session()
	if err != nil {
		return err
	}
	if err := work(s); !errors.Is(err, errNotFound) {
		return err
	}
	if _, err := p.account(ctx, s); err != nil {
		return err
	}
	return scope.ErrMissing
}

// account fails for a stranger, to whom all that is private is a 404. It has
// no name for an installation's token, which GitHub knows but has no user for.
func (p *personal) account(ctx context.Context, s *session) (string, error) {
	info, err := conditional(ctx, p.forge, s, "user", userInfo)
	if errors.Is(err, errForbidden) {
		return "", nil
	}
	return info.Canonical.Owner, err
}

func (p *personal) describe(ctx context.Context) (string, error) {
	s, err := p.session()
	if err != nil {
		return "", err
	}
	name, err := p.account(ctx, s)
	return "signed in as " + forge.Word(name), err
}

func (p *personal) listScopes(ctx context.Context, pattern scope.Pattern, at forge.Cursor) ([]scope.Scope, forge.Cursor, error) {
	s, err := p.session()
	if err != nil {
		return nil, at, err
	}
	if pattern.Level() == scope.Owner {
		orgs, response, err := s.Organizations.List(ctx, "", pageAt(at))
		return forge.Scopes(orgs, (*gh.Organization).GetLogin), at.Next(len(orgs) == pageSize), failure(response, err)
	}
	repos, response, err := s.Repositories.ListByAuthenticatedUser(ctx, &gh.RepositoryListByAuthenticatedUserOptions{ListOptions: *pageAt(at)})
	return forge.Scopes(repos, (*gh.Repository).GetFullName), at.Next(len(repos) == pageSize), failure(response, err)
}
