package connect_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

func TestWhatExistsIsFoundAndGetsAWorkingToken(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		set := f.connect(t)
		for _, name := range []string{f.repo, f.org} {
			info, err := set.Lookup(t.Context(), target(t, name))
			require.NoError(t, err)
			assert.Equal(t, scope.Info{Canonical: target(t, name).Scope, ID: info.ID, Created: info.Created}, info)
			assert.Positive(t, info.ID)
			assert.True(t, f.works(mint(t, set, name)))
		}
		assert.NotEqual(t, mint(t, set, f.repo), mint(t, set, f.org))

		require.NoError(t, f.ArchiveRepo(f.repo))
		info, err := ask(t, set, f.repo)
		require.NoError(t, err)
		assert.True(t, info.Archived)
		assert.WithinDuration(t, time.Now(), info.Created, 10*time.Minute)
	})
}

func TestWhatIsMissingIsFoundOnceItIsCreated(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		set := f.connect(t)
		for _, name := range []string{f.org + "/new", "nobody/widgets", "nobody"} {
			for range 5 {
				_, err := set.Lookup(t.Context(), target(t, name))
				require.ErrorIs(t, err, scope.ErrMissing, name)
			}
		}
		require.NoError(t, f.CreateRepo(f.org+"/new"))
		_, err := set.Lookup(t.Context(), target(t, f.org+"/new"))
		assert.NoError(t, err)
	})
}

func TestARecreatedRepositoryGetsItsNewToken(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		set := f.connect(t)
		old := mint(t, set, f.repo)
		require.NoError(t, f.DeleteRepo(f.repo))
		require.NoError(t, f.CreateRepo(f.repo))
		assert.False(t, f.works(old))
		assert.True(t, f.works(mint(t, set, f.repo)))
	})
}

func TestAMovedRepositoryIsFoundButNotMintedForByItsOldName(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		set := f.connect(t)
		before, err := ask(t, set, f.repo)
		require.NoError(t, err)
		moved := f.newOrg(t) + "/gadgets"
		require.NoError(t, f.RenameRepo(f.repo, moved))

		_, err = set.Token(t.Context(), target(t, f.repo), before, forge.Need{})
		require.Error(t, err, "the new name's grant has not been checked")
		require.NotErrorIs(t, err, scope.ErrMissing)
		assert.NotContains(t, err.Error(), "gadgets")

		after, err := ask(t, set, f.repo)
		require.NoError(t, err)
		assert.Equal(t, moved, after.Canonical.String())
		assert.Equal(t, before.ID, after.ID)
		assert.True(t, f.works(mint(t, set, f.repo)))
	})
}

func failures(checks []forge.Check) (failed []forge.Check) {
	for _, check := range checks {
		if !check.OK {
			failed = append(failed, check)
		}
	}
	return failed
}

func TestDiagnoseTriesEachGrant(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		f.config.Grants = []config.Grant{
			{Scopes: []string{f.org, f.org + "/*", "*", f.org + "/typo"}},
			{Scopes: []string{f.org}},
		}
		checks := f.connect(t).Diagnose(t.Context(), "home")
		require.Len(t, checks, 7)
		assert.Equal(t, "got a token for owner "+f.org, checks[3].Detail)
		assert.Equal(t, "got a token for repository "+f.repo, checks[4].Detail)
		assert.Contains(t, checks[5].Detail, "got a token for owner")
		assert.Equal(t, checks[6:], failures(checks))
		assert.Contains(t, checks[6].Detail, "does not exist")
	})
}

func TestDiagnoseNamesWhatIsWrong(t *testing.T) {
	for name, c := range map[string]struct {
		forge        string
		misconfigure func(*config.Forge)
		check        string
		unknown      bool
	}{
		"Gitea set as Forgejo": {"gitea", func(c *config.Forge) { c.Type = scope.Forgejo }, "type", false},
		"Forgejo set as Gitea": {"forgejo", func(c *config.Forge) { c.Type = scope.Gitea }, "type", false},
		"Gitea set as GitHub":  {"gitea", func(c *config.Forge) { c.Type = scope.GitHub }, "reachable", false},
		"a wrong path":         {"gitea", func(c *config.Forge) { c.URL += "/git" }, "reachable", false},
		"a bad Gitea token":    {"gitea", func(c *config.Forge) { c.TokenFile = file(t, "revoked") }, "credential", false},
		"a bad GitHub token":   {"github", func(c *config.Forge) { c.TokenFile = file(t, "revoked") }, "credential", false},
		"a wrong App ID":       {"github app", func(c *config.Forge) { c.App.ID = "1" }, "credential", false},
		"a server that is down": {"forgejo", func(c *config.Forge) {
			gone := newGitHub(t)
			gone.Close()
			c.URL = gone.URL
		}, "reachable", true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.forge)
			c.misconfigure(&f.config)
			failed := failures(f.connect(t).Diagnose(t.Context(), "home"))
			require.Len(t, failed, 1)
			assert.Equal(t, c.check, failed[0].Name)
			assert.Equal(t, c.unknown, failed[0].Unknown)
			assert.NotEmpty(t, failed[0].Fix)
		})
	}
}

func TestDiagnoseLooksPastTheFirstPageAndNeverPassesAGrantUntried(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		others := 101
		if f.config.Type == scope.Gitea {
			others = 51
		}
		for i := range others {
			require.NoError(t, f.CreateRepo(fmt.Sprint(f.org, "/a", i)))
		}
		require.NoError(t, f.CreateRepo(f.org+"/z"+f.org))
		f.config.Grants = []config.Grant{
			{Scopes: []string{f.org + "/z*", "*/z" + f.org, f.org + "/none*", "nobody/*", "no*dy"}},
		}
		checks := f.connect(t).Diagnose(t.Context(), "home")[3:]
		require.Len(t, checks, 5)
		for _, check := range checks[:2] {
			assert.Equal(t, "got a token for repository "+f.org+"/z"+f.org, check.Detail)
		}
		for _, check := range checks[2:] {
			assert.True(t, check.Unknown && !check.OK, check)
			assert.Contains(t, check.Detail, "not tried")
		}
	})
}

func TestDiagnoseFailsWhenActionsIsOffForTheInstance(t *testing.T) {
	f := newFixture(t, "gitea")
	restartGiteaWith(t, "[actions]\nENABLED = false")
	failed := failures(f.connect(t).Diagnose(t.Context(), "home"))
	require.Len(t, failed, 1)
	assert.False(t, failed[0].Unknown)
	assert.Contains(t, failed[0].Detail, "Actions is turned off for the whole instance")
}
