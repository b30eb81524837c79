package connect_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// restartGiteaWith changes the real Gitea's settings until the test ends.
func restartGiteaWith(t *testing.T, ini string) {
	restore, err := realGitea.RestartWith(ini)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, restore()) })
}

func TestEnforcedTwoFactorAuthenticationMakesNothingMissing(t *testing.T) {
	f := newFixture(t, "gitea")
	unique, crowded := f.org+"/"+f.org, f.org+"/z"+f.org
	for _, name := range []string{unique + "-old", unique + "-gone", crowded} {
		require.NoError(t, realGitea.CreateRepo(name))
	}
	for i := range 21 { // these fill the first page of a search for the crowded name, and for its prefix
		require.NoError(t, realGitea.CreateRepo(fmt.Sprintf("%s/a%d-z%s", f.org, i, f.org)))
	}
	require.NoError(t, realGitea.RenameRepo(unique+"-old", f.newOrg(t)+"/moved"))
	require.NoError(t, realGitea.DeleteRepo(unique+"-gone"))
	narrow := f.signedInAs(t, giteaserver.Admin, "write:repository")
	wide := f.signedInAs(t, giteaserver.Admin, "all")
	_, err := ask(t, wide, f.org+"/zorg")
	require.ErrorIs(t, err, scope.ErrMissing, "however many names contain it")

	restartGiteaWith(t, "[security]\nTWO_FACTOR_AUTH = enforced")
	for _, name := range []string{f.repo, unique + "-old", crowded} {
		_, err := ask(t, narrow, name)
		assertUnknown(t, err)
		require.ErrorContains(t, err, "two-factor", name)
		assert.NotContains(t, err.Error(), "moved")
	}
	for _, name := range []string{unique + "-gone", "nobody/" + f.org + "-none", "nobody"} {
		_, err := ask(t, wide, name)
		require.ErrorIs(t, err, scope.ErrMissing, name)
	}
	assert.True(t, f.works(mint(t, wide, f.org)))
}

func TestAPrivateOwnerWhoseRepositoryIsVisibleIsNotMissing(t *testing.T) {
	f := newFixture(t, "gitea")
	alice := f.newUser(t, "alice")
	_, err := realGitea.API().EditOrg(f.org, sdk.EditOrgOption{Visibility: sdk.VisibleTypePrivate})
	require.NoError(t, err)
	_, err = realGitea.API().AddCollaborator(f.org, "widgets", alice, sdk.AddCollaboratorOption{})
	require.NoError(t, err)
	_, err = ask(t, f.signedInAs(t, alice, "all"), f.org)
	assertUnknown(t, err)
	assert.ErrorContains(t, err, "not a member")
}

func TestA404IsNotBelievedWhenItsCrossCheckFails(t *testing.T) {
	for name, paths := range map[string][]string{
		"gitea": {"/repos/search", "/notifications/new"}, "forgejo": {"/repos/search", "/tokens"},
	} {
		f := newFixture(t, name)
		_, intercept := f.behindProxy(t, httptest.NewServer)
		for _, path := range paths {
			for _, fault := range []string{"a text 404", "a sign-in page", "a firewall", "a bad gateway"} {
				intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					if strings.HasSuffix(r.URL.Path, path) {
						faults[fault](w, r, next)
						return
					}
					next.ServeHTTP(w, r)
				})
				for _, name := range []string{f.org + "/gone", "nobody"} {
					_, err := ask(t, f.connect(t), name)
					assertUnknown(t, err)
				}
			}
		}
	}
}

// asGitea1262 answers as later versions do: with 404, not 403, when a public-only token asks for something private.
func asGitea1262(w http.ResponseWriter, r *http.Request, next http.Handler) {
	recorded := httptest.NewRecorder()
	next.ServeHTTP(recorded, r)
	if strings.Contains(recorded.Body.String(), "limited to public repos") {
		recorded.Code = http.StatusNotFound
	}
	w.WriteHeader(recorded.Code)
	if r.URL.Path == "/api/v1/version" {
		_, _ = io.WriteString(w, `{"version":"1.26.2"}`)
		return
	}
	_, _ = recorded.Body.WriteTo(w)
}

func TestAPublicOnlyTokenMakesNothingPrivateMissing(t *testing.T) {
	f := newFixture(t, "gitea")
	_, intercept := f.behindProxy(t, httptest.NewServer)
	set := f.signedInAs(t, giteaserver.Admin, "public-only", "write:repository")
	_, err := ask(t, set, f.org+"/gone")
	require.ErrorIs(t, err, scope.ErrMissing, "this version answers 403 for what is private")
	intercept(asGitea1262)
	_, err = ask(t, set, f.repo)
	require.ErrorContains(t, err, "limited to public")
	_, err = ask(t, f.signedInAs(t, giteaserver.Admin, "write:repository"), f.org+"/gone")
	require.ErrorIs(t, err, scope.ErrMissing)

	f = newFixture(t, "forgejo")
	token, err := f.admin.(*forgetest.Forgejo).CreateToken(forgetest.Admin, "public-only", "all")
	require.NoError(t, err)
	_, err = ask(t, f.connect(t), f.org+"/gone")
	require.ErrorIs(t, err, scope.ErrMissing, "another token of the account does not matter")
	f.config.TokenFile = file(t, token)
	for _, name := range []string{f.repo, f.org} {
		_, err = ask(t, f.connect(t), name)
		require.ErrorContains(t, err, "limited to public")
	}
}

func TestARenameIsFollowedUnderARootURLWithASubPath(t *testing.T) {
	f := newFixture(t, "gitea")
	require.NoError(t, realGitea.RenameRepo(f.repo, f.org+"/gadgets"))
	require.NoError(t, realGitea.RenameOwner(f.org, "n"+f.org))
	restartGiteaWith(t, "[server]\nROOT_URL = https://forge.example.com/tools/git/")
	set := f.connect(t)
	for name, now := range map[string]string{f.repo: "n" + f.org + "/gadgets", f.org: "n" + f.org} {
		info, err := ask(t, set, name)
		require.NoError(t, err)
		assert.Equal(t, now, info.Canonical.String())
		assert.True(t, f.works(mint(t, set, name)))
	}
}
