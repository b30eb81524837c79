package github

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

// personal is a token in a file.
type personal struct {
	api  *API
	file transport.File

	mu     sync.Mutex
	token  string
	budget *budget
}

// New returns a driver that signs in with a personal access token.
func New(client *transport.Client, tokenFile transport.File) *API {
	api := &API{Client: client, entities: forge.NewCache[string, entity]()}
	api.credential = &personal{api: api, file: tokenFile}
	return api
}

func (p *personal) session(priority forge.Priority) (session, error) {
	token, err := p.file.Token()
	if err != nil {
		return session{}, forge.ErrTokenFile
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.token != token {
		p.token, p.budget = token, newBudget() // a new token may have limits of its own
	}
	return p.api.session(token, p.budget, priority), nil
}

func (p *personal) with(ctx context.Context, _ scope.Scope, priority forge.Priority, work func(session) error) error {
	s, err := p.session(priority)
	if err != nil {
		return err
	}
	if err := work(s); !errors.Is(err, forge.ErrNotFound) {
		return err
	}
	if _, err := s.login(ctx); err != nil {
		return err
	}
	return scope.ErrMissing
}

// login fails if the request arrives without a valid credential, when everything private is a 404. It returns no
// name for an installation's token, which GitHub knows but has no user for.
func (s session) login(ctx context.Context) (string, error) {
	user, err := s.read(ctx, "/user")
	switch {
	case errors.Is(err, forge.ErrForbidden):
		return "", nil
	case err == nil && user.ID <= 0:
		return "", forge.ErrNotAPI
	}
	return user.Login, err
}

func (p *personal) describe(ctx context.Context) (string, error) {
	s, err := p.session(forge.KnownToken)
	if err != nil {
		return "", err
	}
	name, err := s.login(ctx)
	return "signed in as " + forge.Printable(name), err
}

func (p *personal) ListScopes(
	ctx context.Context, pattern scope.Pattern, at forge.Cursor,
) ([]scope.Info, forge.Cursor, error) {
	path := "/user/repos"
	if pattern.Level() == scope.Owner {
		path = "/user/orgs"
	}
	var page []entity
	s, err := p.session(forge.Background)
	if err == nil {
		err = s.call(ctx, http.MethodGet, path+pageQuery(at), &page)
	}
	return forge.Infos(page, p.api.infoOf(pattern.Level())), at.Next(len(page) == pageSize), err
}
