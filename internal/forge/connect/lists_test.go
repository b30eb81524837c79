package connect_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

func infoOf(t *testing.T, set *forge.Set, name string) scope.Info {
	info, err := ask(t, set, name)
	require.NoError(t, err)
	return info
}

// addRunner registers a runner that is offline or online, and returns its record as the forge should list it.
func (f *fixture) addRunner(t *testing.T, set *forge.Set, scopeName string, record scope.Record) scope.Record {
	var err error
	if fake, ok := f.admin.(interface {
		AddRunner(string, scope.Record) (int64, error)
	}); ok {
		record.ID, err = fake.AddRunner(scopeName, record)
	} else {
		var runner giteaserver.Runner
		runner, err = giteaserver.Registration{
			Token: mint(t, set, scopeName), Name: record.Name, Labels: record.Labels, Ephemeral: record.Ephemeral,
		}.Send(realGitea.URL)
		if record.ID = runner.ID; err == nil && record.Status == scope.Online {
			_, err = runner.FetchTask()
		}
	}
	require.NoError(t, err)
	record.Scope = infoOf(t, set, scopeName).Ref()
	return record
}

// ownRecords lists the records that are registered with the scope itself.
func ownRecords(t *testing.T, set *forge.Set, name string) []scope.Record {
	info := infoOf(t, set, name)
	records, err := set.Records(t.Context(), "home", info)
	require.NoError(t, err)
	return slices.DeleteFunc(records, func(r scope.Record) bool { return r.Scope != info.Ref() })
}

func offline(name string) scope.Record { return scope.Record{Name: name, Status: scope.Offline} }

func TestRecordsAreListedAndDeletedInTheirOwnScope(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		set := f.connect(t)
		assert.Empty(t, ownRecords(t, set, f.repo))
		first := f.addRunner(t, set, f.repo, scope.Record{Name: "a", Status: scope.Online, Labels: []string{"x", "y"}})
		second := f.addRunner(t, set, f.repo, scope.Record{Name: "b", Status: scope.Offline, Ephemeral: true})
		shared := f.addRunner(t, set, f.org, offline("a"))
		assert.Equal(t, []scope.Record{first, second}, ownRecords(t, set, f.repo))
		assert.Equal(t, []scope.Record{shared}, ownRecords(t, set, f.org))

		repo, org := infoOf(t, set, f.repo), infoOf(t, set, f.org)
		require.ErrorIs(t, set.DeleteRecord(t.Context(), "home", repo, shared.ID), forge.ErrNoRecord)
		require.ErrorIs(t, set.DeleteRecord(t.Context(), "home", org, second.ID), forge.ErrNoRecord)
		require.NoError(t, set.DeleteRecord(t.Context(), "home", repo, second.ID))
		require.ErrorIs(t, set.DeleteRecord(t.Context(), "home", repo, second.ID), forge.ErrNoRecord)
		assert.Equal(t, []scope.Record{first}, ownRecords(t, set, f.repo))
		assert.Equal(t, []scope.Record{shared}, ownRecords(t, set, f.org))
	})
}

// countRequests puts a proxy in front of the forge, which lets change edit each request.
func (f *fixture) countRequests(t *testing.T, change func(*http.Request)) *atomic.Int64 {
	var count atomic.Int64
	_, intercept := f.behindProxy(t, httptest.NewServer)
	intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		count.Add(1)
		change(r)
		next.ServeHTTP(w, r)
	})
	return &count
}

func TestALongListOfRecordsIsComplete(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		var alwaysPaged atomic.Bool
		requests := f.countRequests(t, func(r *http.Request) {
			if alwaysPaged.Load() && !r.URL.Query().Has("page") {
				r.URL.RawQuery += "&page=1"
			}
		})
		set := f.connect(t)
		var want []scope.Record
		for i := range 105 {
			want = append(want, f.addRunner(t, set, f.repo, offline(fmt.Sprint("runner-", i))))
		}
		repo := infoOf(t, set, f.repo)
		list := func() int64 {
			before := requests.Load()
			got, err := set.Records(t.Context(), "home", repo)
			require.NoError(t, err)
			assert.Equal(t, want, got)
			return requests.Load() - before
		}
		list()
		assert.Equal(t, map[scope.ForgeType]int64{scope.Gitea: 1, scope.Forgejo: 1, scope.GitHub: 2}[f.config.Type], list())
		alwaysPaged.Store(true)
		list()
	})
}

func TestAFaultIsNeverAnEmptyListOrADeletion(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		_, intercept := f.behindProxy(t, httptest.NewServer)
		for name, fault := range faults {
			intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if strings.Contains(r.URL.Path, "/actions/") {
					fault(w, r, next)
					return
				}
				next.ServeHTTP(w, r)
			})
			set := f.connect(t)
			repo := infoOf(t, set, f.repo)
			_, err := set.Records(t.Context(), "home", repo)
			assertUnknown(t, err)
			require.Error(t, set.DeleteRecord(t.Context(), "home", repo, 1), name)
			if _, err = set.Jobs(t.Context(), "home", repo); name != "null" || f.config.Type != scope.Forgejo {
				assertUnknown(t, err)
			}
		}
	})
}

func TestRecordsAreNotReadOrDeletedThroughAnOldName(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		set := f.connect(t)
		record, before := f.addRunner(t, set, f.repo, offline("a")), infoOf(t, set, f.repo)
		require.NoError(t, f.RenameRepo(f.repo, f.org+"/gadgets"))
		_, err := set.Records(t.Context(), "home", before)
		assertUnknown(t, err)
		require.Error(t, set.DeleteRecord(t.Context(), "home", before, record.ID))
		assert.Equal(t, []scope.Record{record}, ownRecords(t, set, f.repo))
	})
}

func TestTheInstanceListsEveryScopesRecords(t *testing.T) {
	for _, name := range []string{"gitea", "forgejo"} {
		f := newFixture(t, name)
		user := "alice" + f.org
		require.NoError(t, f.admin.(interface{ CreateUser(string) error }).CreateUser(user))
		set := f.connect(t)
		for _, scopeName := range []string{f.repo, f.org, user, "@instance"} {
			record := f.addRunner(t, set, scopeName, offline("in "+scopeName))
			assert.Equal(t, infoOf(t, set, scopeName).Ref(), record.Scope)

			all, err := set.Records(t.Context(), "home", infoOf(t, set, "@instance"))
			require.NoError(t, err)
			if name == "gitea" {
				record.Scope = scope.Ref{}
			}
			assert.Contains(t, all, record)
		}
		visible, err := set.Records(t.Context(), "home", infoOf(t, set, f.repo))
		require.NoError(t, err)
		assert.Len(t, visible, map[string]int{"gitea": 1, "forgejo": 3}[name], "Forgejo adds the levels above")
	}
}

func TestAUsersListsCostOneRequestEachAndAreNeverTheCallersOwn(t *testing.T) {
	f := newFixture(t, "gitea")
	var dropSudo atomic.Bool
	requests := f.countRequests(t, func(r *http.Request) {
		if dropSudo.Load() {
			r.Header.Del("Sudo")
		}
	})
	alice, set := f.newUser(t, "alice"), f.connect(t)
	admins := f.addRunner(t, set, giteaserver.Admin, offline("the admin's"))
	hers := f.addRunner(t, set, alice, offline("hers"))
	assert.Equal(t, []scope.Record{hers}, ownRecords(t, set, alice))

	info, before := infoOf(t, set, alice), requests.Load()
	_, recordsErr := set.Records(t.Context(), "home", info)
	_, jobsErr := set.Jobs(t.Context(), "home", info)
	require.NoError(t, recordsErr)
	require.NoError(t, jobsErr)
	assert.EqualValues(t, 2, requests.Load()-before)

	dropSudo.Store(true)
	assert.Equal(t, forge.NotAllowed, forge.CauseOf(set.DeleteRecord(t.Context(), "home", info, admins.ID)))
	_, err := f.connect(t).Records(t.Context(), "home", info)
	assert.Equal(t, forge.NotAllowed, forge.CauseOf(err))
}

func TestGiteaListsQueuedAndRunningJobs(t *testing.T) {
	f := newFixture(t, "gitea")
	set, label := f.connect(t), "label-"+f.org
	jobsOf := func(name string) []scope.Job {
		jobs, err := set.Jobs(t.Context(), "home", infoOf(t, set, name))
		require.NoError(t, err)
		return jobs
	}
	require.NoError(t, f.CreateRepo(f.org+"/gadgets"))
	require.Empty(t, jobsOf(f.org))
	require.NoError(t, realGitea.PushWorkflow(f.repo, label))
	require.NoError(t, realGitea.PushWorkflow(f.org+"/gadgets", "other"))
	for deadline := time.Now().Add(time.Minute); len(jobsOf(f.org)) < 2; time.Sleep(200 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the jobs were not queued")
	}
	job := jobsOf(f.repo)[0]
	assert.Equal(t, []scope.Job{{ID: job.ID, Labels: []string{label}, Created: job.Created}}, jobsOf(f.repo))
	assert.WithinDuration(t, time.Now(), job.Created, 10*time.Minute)

	runner, err := giteaserver.Registration{Token: mint(t, set, f.repo), Name: "a", Labels: []string{label}}.
		Send(realGitea.URL)
	require.NoError(t, err)
	task, err := runner.FetchTask()
	require.NoError(t, err)
	job.Running, job.RunnerID = true, runner.ID
	for _, name := range []string{f.repo, f.org, "@instance"} {
		assert.Contains(t, jobsOf(name), job, name)
	}
	assert.Len(t, jobsOf(f.org), 2)
	require.NoError(t, runner.UpdateLog(task))
	assert.Equal(t, scope.Busy, ownRecords(t, set, f.repo)[0].Status)
}

func TestForgejoListsJobsWithoutAgeOrRunner(t *testing.T) {
	f := newFixture(t, "forgejo")
	forgejo, set := f.admin.(*forgetest.Forgejo), f.connect(t)
	jobs, err := set.Jobs(t.Context(), "home", infoOf(t, set, f.repo))
	require.NoError(t, err)
	assert.Empty(t, jobs)
	require.NoError(t, forgejo.AddJob(f.repo, false, "x", "y"))
	require.NoError(t, forgejo.AddJob(f.repo, true, "z"))
	for _, name := range []string{f.repo, f.org, "@instance"} {
		jobs, err = set.Jobs(t.Context(), "home", infoOf(t, set, name))
		require.NoError(t, err)
		require.Len(t, jobs, 2)
		assert.Equal(t, []scope.Job{
			{ID: jobs[0].ID, Labels: []string{"x", "y"}}, {ID: jobs[1].ID, Labels: []string{"z"}, Running: true},
		}, jobs)
	}
	forgejo.SetRunnerStatus(f.addRunner(t, set, f.repo, offline("a")).ID, scope.Busy)
	assert.Equal(t, scope.Busy, ownRecords(t, set, f.repo)[0].Status)
}

func assertNotAllowed(t *testing.T, err error, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	assert.Equal(t, forge.NotAllowed, forge.CauseOf(err))
}

func TestAMissingRightIsNamed(t *testing.T) {
	for _, name := range []string{"gitea", "forgejo"} {
		f := newFixture(t, name)
		full := f.connect(t)
		withScope := func(tokenScope string) *forge.Set {
			token, err := f.admin.(interface {
				CreateToken(string, ...string) (string, error)
			}).CreateToken("root", tokenScope)
			require.NoError(t, err)
			f.config.TokenFile = file(t, token)
			return f.connect(t)
		}
		record := f.addRunner(t, full, f.repo, offline("a"))
		rights := map[scope.Info]string{
			infoOf(t, full, f.org): "read:organization", infoOf(t, full, "root"): "read:user",
			infoOf(t, full, "@instance"): "read:admin",
		}
		set := withScope("read:repository")
		for info, right := range rights {
			_, err := set.Records(t.Context(), "home", info)
			assertNotAllowed(t, err, "to list runners, the credential needs "+right)
			_, err = set.Jobs(t.Context(), "home", info)
			assertNotAllowed(t, err, "to list jobs, the credential needs "+right)
		}
		assertNotAllowed(t, set.DeleteRecord(t.Context(), "home", infoOf(t, set, f.repo), record.ID), "write:repository")
		assert.Equal(t, []scope.Record{record}, ownRecords(t, set, f.repo))
		_, err := withScope("read:organization").Scopes(t.Context(), "home", pattern(t, "*/*"), forge.Cursor{})
		assertNotAllowed(t, err, "to list scopes")
	}

	f := newFixture(t, "github app")
	require.NoError(t, f.CreateOrg("uninstalled"))
	set := f.connect(t)
	_, err := set.Records(t.Context(), "home", infoOf(t, set, "uninstalled"))
	assertNotAllowed(t, err, "Self-hosted runners")
	_, err = set.Jobs(t.Context(), "home", infoOf(t, set, f.repo))
	assert.ErrorIs(t, err, forge.ErrNoJobList)
}

func TestAnOldServerIsNamedAndIsOnlyAdvice(t *testing.T) {
	for _, c := range []struct{ forge, version, want string }{
		{"gitea", "1.23.8", "to list runners, the server must be gitea 1.24 or later"},
		{"gitea", "1.24.6", "to list jobs, the server must be gitea 1.25 or later"},
		{"forgejo", "11.0.3", "to list runners, the server must be forgejo 15.0 or later"},
	} {
		f := newFixture(t, c.forge)
		if forgejo, ok := f.admin.(*forgetest.Forgejo); ok {
			forgejo.SetVersion(c.version)
		} else {
			_, intercept := f.behindProxy(t, httptest.NewServer)
			intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.URL.Path == "/api/v1/version" {
					fmt.Fprintf(w, `{"version":%q}`, c.version)
					return
				}
				next.ServeHTTP(w, r)
			})
		}
		f.config.Grants = []config.Grant{{Scopes: []string{f.repo}}}
		failed := failures(f.connect(t).Diagnose(t.Context(), "home"))
		require.Len(t, failed, 1)
		assert.True(t, failed[0].Advice)
		assert.Equal(t, "repository "+f.repo+": "+c.want, failed[0].Detail)
	}
}

func pattern(t *testing.T, text string) scope.Pattern {
	p, err := scope.ParsePattern(text)
	require.NoError(t, err)
	return p
}

func TestScopesAreListedPageByPage(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		set, other := f.connect(t), f.newOrg(t)
		list := func(text string) (names []string, pages int) {
			for at := (forge.Cursor{}); pages == 0 || at != (forge.Cursor{}); pages++ {
				page, err := set.Scopes(t.Context(), "home", pattern(t, text), at)
				require.NoError(t, err)
				for _, info := range page.Scopes {
					assert.Positive(t, info.ID)
					assert.False(t, info.IsUser)
					names = append(names, info.Canonical.String())
				}
				at = page.Next
			}
			return names, pages
		}
		want := []string{f.repo}
		for i := range map[bool]int{true: 100, false: 50}[f.config.Type == scope.GitHub] {
			want = append(want, fmt.Sprint(f.org, "/r", i))
			require.NoError(t, f.CreateRepo(want[i+1]))
		}
		require.NoError(t, f.CreateRepo(other+"/"+other))
		names, pages := list(f.org + "/*")
		assert.ElementsMatch(t, want, names)
		assert.Greater(t, pages, 1)
		for text, want := range map[string][]string{
			"*/" + other: {other + "/" + other}, other + "*": {other}, f.repo: {f.repo}, f.org + "/gone": nil,
		} {
			names, _ = list(text)
			assert.Equal(t, want, names, text)
		}
	})
}
