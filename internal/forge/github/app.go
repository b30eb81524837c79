package github

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/flight"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

const (
	renewBefore = 5 * time.Minute
	// A 401 is retried if it has corrected GitHub's clock by this much.
	clockCorrection = 30 * time.Second
)

var errUninstalled = forge.Errorf(forge.Refused, "the GitHub App is no longer installed there")

// app signs in as one installation of a GitHub App for each owner.
type app struct {
	api     *API
	id      string
	keyFile transport.File
	budget  *budget // of the calls in the App's own name

	owners  *otter.Cache[scope.Scope, int64] // the ID of each one's installation
	access  *otter.Cache[int64, access]
	signIns singleflight.Group
}

// access is an installation's current token, and its limits.
type access struct {
	issuedToken
	budget *budget
}

type installation struct {
	ID        int64
	Account   entity
	Suspended time.Time `json:"suspended_at"`
}

// NewApp returns a driver that signs in as a GitHub App.
func NewApp(client *transport.Client, appID string, keyFile transport.File) *API {
	api := &API{Client: client, entities: forge.NewCache[string, entity]()}
	api.credential = &app{
		api: api, id: appID, keyFile: keyFile, budget: newBudget(),
		owners: forge.NewCache[scope.Scope, int64](), access: forge.NewCache[int64, access](),
	}
	return api
}

// ReadKey returns an App's private key. Its error is for whoever configured the file.
func ReadKey(file transport.File) (*rsa.PrivateKey, error) {
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(text))
	if err != nil {
		return nil, errors.New("the file must hold the App's RSA private key in PEM form, as GitHub gave it")
	}
	return key, nil
}

// asApp makes a request in the App's own name. GitHub refuses a JWT that was issued in its future or lasts more than
// ten minutes. The refusal carries GitHub's time, so a request that failed because the clocks differ is made again.
func (a *app) asApp(ctx context.Context, p forge.Priority, method, path string, into any) error {
	key, err := ReadKey(a.keyFile)
	if err != nil {
		return forge.Errorf(forge.Refused, "the App's privateKeyFile cannot be read, or holds no key")
	}
	for retried := false; ; retried = true {
		now := a.api.Now()
		skew := time.Until(now)
		bearer, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
			Issuer: a.id, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)),
			ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
		}).SignedString(key)
		if err == nil {
			err = a.api.session(bearer, a.budget, p).call(ctx, method, path, into)
		}
		if retried || !errors.Is(err, forge.ErrUnauthorized) || (time.Until(a.api.Now())-skew).Abs() < clockCorrection {
			return err
		}
	}
}

// asInstallation runs work as an installation, and signs in again if its token has been revoked.
func (a *app) asInstallation(ctx context.Context, id int64, p forge.Priority, work func(session) error) error {
	held, _ := a.access.GetIfPresent(id)
	if held.Expires.Sub(a.api.Now()) > renewBefore {
		if err := work(a.api.session(held.Token, held.budget, p)); !errors.Is(err, forge.ErrUnauthorized) {
			return err
		}
	}
	renewed, err := flight.Share(ctx, &a.signIns, fmt.Sprint(id), forge.Deadline, func(ctx context.Context) (any, error) {
		return a.signIn(ctx, id, held.Token)
	})
	if err != nil {
		return err
	}
	return work(a.api.session(renewed.(access).Token, renewed.(access).budget, p))
}

// signIn replaces an installation's stale token, unless another call has just done so.
func (a *app) signIn(ctx context.Context, id int64, stale string) (access, error) {
	held, _ := a.access.GetIfPresent(id)
	if held.Token != stale && held.Token != "" {
		return held, nil
	}
	renewed := access{budget: cmp.Or(held.budget, newBudget())}
	path := fmt.Sprintf("/app/installations/%d/access_tokens", id)
	switch err := a.asApp(ctx, forge.KnownToken, http.MethodPost, path, &renewed.issuedToken); {
	case errors.Is(err, forge.ErrNotFound):
		return access{}, errUninstalled
	case err != nil || !forge.LooksLikeToken(renewed.Token):
		return access{}, cmp.Or(err, forge.ErrNotAPI)
	}
	a.access.Set(id, renewed)
	return renewed, nil
}

// with first tries the installation that served the owner before. If that finds nothing, the App may have been
// reinstalled or the repository transferred.
func (a *app) with(ctx context.Context, s scope.Scope, p forge.Priority, work func(session) error) error {
	owner := scope.Scope{Level: max(s.Level, scope.Owner), Owner: s.Owner}
	if id, known := a.owners.GetIfPresent(owner); known {
		if err := a.asInstallation(ctx, id, p, work); !errors.Is(err, forge.ErrNotFound) && !errors.Is(err, errUninstalled) {
			return err
		}
	}
	var found installation
	switch err := a.asApp(ctx, p, http.MethodGet, pathOf(s)+"/installation", &found); {
	case errors.Is(err, forge.ErrNotFound): // any installation can see what is public
		all, err := a.installations(ctx, p)
		if err != nil {
			return err
		}
		found = all[0]
	case err != nil || found.ID <= 0:
		return cmp.Or(err, forge.ErrNotAPI)
	case s.Level == scope.Enterprise || strings.EqualFold(found.Account.Login, s.Owner): // not after a transfer
		a.owners.Set(owner, found.ID)
	}
	if err := a.asInstallation(ctx, found.ID, p, work); !errors.Is(err, forge.ErrNotFound) {
		return err
	}
	return scope.ErrMissing // the request in the App's name has shown that GitHub knows it
}

// installations lists the App's installations that are not suspended, and fails if there are none.
func (a *app) installations(ctx context.Context, p forge.Priority) (all []installation, err error) {
	for at := (forge.Cursor{}); err == nil && len(all) == at.Page*pageSize; at.Page++ {
		var page []installation
		err = a.asApp(ctx, p, http.MethodGet, "/app/installations"+pageQuery(at), &page)
		all = append(all, page...)
	}
	if all = slices.DeleteFunc(all, func(i installation) bool { return !i.Suspended.IsZero() }); len(all) == 0 {
		return nil, cmp.Or(err, forge.Errorf(forge.Refused, "the GitHub App is not installed anywhere"))
	}
	return all, err
}

func (a *app) describe(ctx context.Context) (string, error) {
	var self struct{ Slug string }
	err := a.asApp(ctx, forge.KnownToken, http.MethodGet, "/app", &self)
	if err == nil {
		_, err = a.installations(ctx, forge.KnownToken)
	}
	return "signed in as the App " + forge.Printable(self.Slug), err
}

func (a *app) ListScopes(ctx context.Context, p scope.Pattern, at forge.Cursor) ([]scope.Info, forge.Cursor, error) {
	all, err := a.installations(ctx, forge.Background)
	if err != nil || p.Level() == scope.Owner {
		infoOf := func(i installation) (scope.Info, error) { return a.api.infoOf(scope.Owner)(i.Account) }
		return forge.Infos(all, infoOf), forge.Cursor{}, err
	}
	all = slices.DeleteFunc(all, func(i installation) bool {
		owner, _ := scope.Parse(i.Account.Login)
		return !p.Owner().Matches(owner)
	})
	if at.Installation >= len(all) {
		return nil, forge.Cursor{}, nil
	}
	var page struct{ Repositories []entity }
	err = a.asInstallation(ctx, all[at.Installation].ID, forge.Background, func(s session) error {
		return s.call(ctx, http.MethodGet, "/installation/repositories"+pageQuery(at), &page)
	})
	next := cmp.Or(at.Next(len(page.Repositories) == pageSize), forge.Cursor{Installation: at.Installation + 1})
	return forge.Infos(page.Repositories, a.api.infoOf(scope.Repository)), next, err
}
