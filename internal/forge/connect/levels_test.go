package connect_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// signedInAs connects to the real Gitea with a new token of a user.
func (f *fixture) signedInAs(t *testing.T, user string, scopes ...string) *forge.Set {
	token, err := realGitea.CreateToken(user, scopes...)
	require.NoError(t, err)
	f.config.TokenFile = file(t, token)
	return f.connect(t)
}

func (f *fixture) newUser(t *testing.T, prefix string) string {
	require.NoError(t, realGitea.CreateUser(prefix+f.org))
	return prefix + f.org
}

func tokenFromGitea(t *testing.T) func(*sdk.RegistrationToken, *sdk.Response, error) string {
	return func(token *sdk.RegistrationToken, _ *sdk.Response, err error) string {
		require.NoError(t, err)
		return token.Token
	}
}

func TestGiteaNeedsOneTokenScopeForEachLevel(t *testing.T) {
	f, given := newFixture(t, "gitea"), tokenFromGitea(t)
	alice := f.newUser(t, "alice")
	require.NoError(t, realGitea.CreateRepo(alice+"/own"))
	admin, asAlice := realGitea.API(), realGitea.API()
	asAlice.SetSudo(alice)
	for _, c := range []struct{ user, tokenScope, name, want string }{
		{alice, "write:repository", alice + "/own", given(admin.CreateRepoActionRunnerRegistrationToken(alice, "own"))},
		{giteaserver.Admin, "write:organization", f.org, given(admin.CreateOrgActionRunnerRegistrationToken(f.org))},
		{alice, "write:user", alice, given(asAlice.CreateUserActionRunnerRegistrationToken())},
		{giteaserver.Admin, "write:user", alice, given(asAlice.CreateUserActionRunnerRegistrationToken())},
		{giteaserver.Admin, "write:user", giteaserver.Admin, given(admin.CreateUserActionRunnerRegistrationToken())},
		{giteaserver.Admin, "write:admin", "@instance", given(admin.CreateAdminActionRunnerRegistrationToken())},
	} {
		set := f.signedInAs(t, c.user, c.tokenScope)
		for range 2 {
			assert.Equal(t, c.want, mint(t, set, c.name), "%s with %s", c.name, c.tokenScope)
		}
	}

	_, err := ask(t, f.signedInAs(t, alice, "write:repository"), alice+"/gone")
	require.ErrorIs(t, err, scope.ErrMissing)
	_, err = ask(t, f.signedInAs(t, alice, "write:organization", "read:user"), "nobody")
	require.ErrorIs(t, err, scope.ErrMissing)
	_, err = ask(t, f.signedInAs(t, alice, "write:organization"), alice)
	assert.ErrorContains(t, err, "read:user", "an owner who may be a user is not missing")
}

func TestAUserScopeNeverGetsTheCallersOwnToken(t *testing.T) {
	f := newFixture(t, "gitea")
	alice, bob := f.newUser(t, "alice"), f.newUser(t, "bob")
	refused := func(set *forge.Set) {
		info, err := ask(t, set, alice)
		require.NoError(t, err)
		_, err = set.Token(t.Context(), target(t, alice), info, forge.Need{})
		assert.ErrorContains(t, err, "neither that user's nor a site admin's")
	}
	refused(f.signedInAs(t, bob, "all"))

	_, intercept := f.behindProxy(t, httptest.NewServer)
	set := f.signedInAs(t, giteaserver.Admin, "all")
	mint(t, set, alice)
	intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Del("Sudo")
		next.ServeHTTP(w, r)
	})
	refused(set)
}

func TestGiteaFollowsARenamedOwner(t *testing.T) {
	f := newFixture(t, "gitea")
	alice, set := f.newUser(t, "alice"), f.connect(t)
	for _, name := range []string{f.org, alice} {
		token := mint(t, set, name)
		require.NoError(t, realGitea.RenameOwner(name, "n"+name))
		info, err := ask(t, set, name)
		require.NoError(t, err)
		assert.Equal(t, "n"+name, info.Canonical.String())
		assert.Equal(t, token, mint(t, set, name))
	}
}

func TestAGiteaThatHasOnlyGETStillGivesTokens(t *testing.T) {
	f := newFixture(t, "gitea")
	_, intercept := f.behindProxy(t, httptest.NewServer)
	intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		next.ServeHTTP(w, r)
	})
	for _, name := range []string{f.repo, f.org, giteaserver.Admin, "@instance"} {
		assert.True(t, f.works(mint(t, f.connect(t), name)), name)
	}
}

func TestForgejoGivesEachLevelItsOwnToken(t *testing.T) {
	f := newFixture(t, "forgejo")
	forgejo, set := f.admin.(*forgetest.Forgejo), f.connect(t)
	require.NoError(t, forgejo.CreateUser("alice"))
	for _, name := range []string{f.org + "/Widgets", f.org, "alice", forgetest.Admin, "@instance"} {
		assert.Equal(t, name, forgejo.ScopeOf(mint(t, set, name)))
	}
	assert.Zero(t, forgejo.Calls("POST"))

	own, err := forgejo.CreateToken("alice")
	require.NoError(t, err)
	f.config.TokenFile = file(t, own)
	assert.Equal(t, "alice", forgejo.ScopeOf(mint(t, f.connect(t), "alice")))

	require.NoError(t, forgejo.DisableActions(f.repo))
	info, err := ask(t, set, f.repo)
	require.NoError(t, err)
	assert.True(t, info.ActionsOff)
	_, err = set.Token(t.Context(), target(t, f.repo), info, forge.Need{})
	assert.ErrorContains(t, err, "Actions is turned off")
}

func TestADeletedGiteaOwnerIsMissing(t *testing.T) {
	f := newFixture(t, "gitea")
	org, alice, set := f.newOrg(t), f.newUser(t, "alice"), f.connect(t)
	tokens := []string{mint(t, set, org), mint(t, set, alice)}
	require.NoError(t, realGitea.DeleteOrg(org))
	require.NoError(t, realGitea.DeleteUser(alice))
	for _, name := range []string{org, alice} {
		_, err := ask(t, set, name)
		require.ErrorIs(t, err, scope.ErrMissing)
	}

	require.NoError(t, realGitea.CreateOrg(alice))
	info, err := ask(t, set, alice)
	require.NoError(t, err)
	assert.False(t, info.IsUser, "the name is now an organisation's")
	assert.NotContains(t, tokens, mint(t, set, alice))
}

func TestAGiteaThatHangsDiesOrRevokesIsUnknown(t *testing.T) {
	f := newFixture(t, "gitea")
	token, err := realGitea.CreateToken(giteaserver.Admin, "write:repository")
	require.NoError(t, err)
	f.config.TokenFile = file(t, token)
	set := f.connect(t)
	cause := func() forge.Cause {
		_, err := ask(t, set, f.org+"/gone")
		return forge.CauseOf(err)
	}

	require.NoError(t, realGitea.Pause())
	assert.Equal(t, forge.Timeout, cause())
	require.NoError(t, realGitea.Resume())
	realGitea.Stop()
	assert.Eventually(t, func() bool { return cause() == forge.Unreachable }, time.Minute, 50*time.Millisecond)
	require.NoError(t, realGitea.Restart())
	assert.Eventually(t, func() bool { return cause() == "" }, time.Minute, 50*time.Millisecond)
	require.NoError(t, realGitea.RevokeToken(giteaserver.Admin, token))
	assert.Equal(t, forge.Refused, cause())
}
