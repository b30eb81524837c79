package e2e_test

import (
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/e2e/faultproxy"
	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/config"
)

// recordRuleTests has the rules that cannot fail without records or jobs on the forge.
var recordRuleTests = map[string]func(recordsStack, *testing.T){
	"jobs-waiting":        recordsStack.jobsWaiting,
	"records-left-behind": recordsStack.recordsLeftBehind,
}

func TestForgeRecords(t *testing.T) {
	t.Parallel()
	r := startRecordsStack(t)
	tests := map[string]func(recordsStack, *testing.T){
		"every level is placed":      recordsStack.everyLevelIsPlaced,
		"ambiguous names":            recordsStack.ambiguousNames,
		"one name in two scopes":     recordsStack.oneNameInTwoScopes,
		"a namesake out of view":     recordsStack.namesakeOutOfView,
		"a change of scope":          recordsStack.changeOfScope,
		"ungranted scope":            recordsStack.ungrantedScope,
		"credential that can't list": recordsStack.credentialCannotList,
		"scope-mismatch":             recordsStack.registeredElsewhere,
		"below the instance":         recordsStack.registeredBelowTheInstance,
		"runner-offline":             recordsStack.runnerOffline,
		"stale-runner-records":       recordsStack.tenRollouts,
		"stuck-runner-pods":          recordsStack.deletedRecord,
	}
	maps.Copy(tests, recordRuleTests)
	// These mostly wait, so all run at once, whatever -parallel says.
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(r, t) }) })
	}
	running.Wait()
	// These would disturb the others' searches, count all calls, or restart runnergate.
	t.Run("changes during a search", r.changesDuringASearch)
	t.Run("cost", r.cost)
	t.Run("first incident", r.firstIncident)
}

func (r recordsStack) everyLevelIsPlaced(t *testing.T) {
	ns, repository := r.namespace(t, "ci", unlabelled), r.repository(t)
	require.NoError(t, r.Gitea.CreateUser("alice"))
	want := map[string]placement{}
	for name, scope := range map[string]string{
		"repository": repository, "organisation": "acme", "user": "alice", "instance": "@instance",
	} {
		ns.deploy(undeclaredRunner(name), scope)
		want[name] = placement{scope, "forge", "online"}
	}
	ns.createAll(claim("data"), undeclaredRunner("outlived").mounting("data").deployment(),
		undeclaredRunner("named").withEnv(corev1.EnvVar{Name: "GITEA_RUNNER_NAME", Value: "builder"}).deployment())
	ns.register(repository, "outlived-5d8f7c9b4-x7k2p")
	ns.run(ns.pod("outlived"), "outlived-5d8f7c9b4-x7k2p")
	ns.register(repository, "builder")
	ns.run(ns.pod("named"), "builder")
	want["outlived"], want["named"] = want["repository"], want["repository"]

	flag, proxy := ns.ownForgeConfig(r.Gitea.Token, "*", "*/*", "@instance")
	report := ns.scanJSON(flag)
	assert.Equal(t, want, report.placements(t))
	assert.Zero(t, proxy.Calls("registration-token"))
	assert.Regexp(t, `repository +`+repository+` \(forge\) +yes \(1/1\) +online`, ns.scanText(flag).Stdout)

	ns.watchedIn(audit)
	for name, placed := range want {
		assert.Contains(t, report.about("scope-undeclared")[name].Remedy, scopeKey+`: "`+placed.Scope+`"`)
		ns.awaitLearned(name, placed.Scope)
	}
	ns.assertNoTokenSecret()
}

func (r recordsStack) ambiguousNames(t *testing.T) {
	ns, first, second := r.namespace(t, "ci", unlabelled), r.repository(t), r.repository(t)
	pod, _ := ns.deploy(undeclaredRunner("two-records"), first)
	ns.register(second, pod.Name)
	ns.deploy(undeclaredRunner("unique"), second)
	ns.register(first, "shared-name")
	for _, name := range []string{"left", "right"} { // two pods claim one record
		ns.createAll(claim(name), undeclaredRunner(name).mounting(name).withScript("act_runner daemon").deployment())
		ns.run(ns.pod(name), "shared-name")
	}
	assert.Equal(t, map[string]placement{
		"two-records": {}, "left": {}, "right": {}, "unique": {second, "forge", "online"},
	}, ns.scanWithForge().placements(t))
}

// StatefulSets of one name in two namespaces have pods of one name. That is no ambiguity if their scopes differ.
func (r recordsStack) oneNameInTwoScopes(t *testing.T) {
	var spaces []space
	for range 2 {
		ns, repository := r.namespace(t, "ci", unlabelled), r.repository(t)
		ns.createAll(giteaRunner("twin", repository).statefulSet())
		ns.register(repository, "twin-0")
		ns.run(ns.pod("twin"), "twin-0")
		spaces = append(spaces, ns)
	}
	all := scanReport{Result: r.Run(t.Context(), "", r.Binary, "scan", "-A", "--config", r.ConfigFile, "-o=json")}
	assert.Equal(t, "online", all.placements(t)["twin"].ForgeStatus)
	assert.Equal(t, "online", spaces[0].scanWithForge().placements(t)["twin"].ForgeStatus)
}

// Each record is of a healthy runner in another namespace or cluster.
func (r recordsStack) namesakeOutOfView(t *testing.T) {
	ns, own, neighbours := r.namespace(t, "ci", unlabelled), r.repository(t), r.repository(t)
	ns.createAll(undeclaredRunner("waiting").statefulSet(), undeclaredRunner("refused").statefulSet(),
		undeclaredRunner("working").statefulSet(), giteaRunner("removed", own).statefulSet())
	for name, log := range map[string]string{
		"waiting": "Waiting for Docker", "working": startLine("working-0"),
		"refused": startLine("refused-0") + logUnregistered, "removed": startLine("removed-0") + logUnregistered,
	} {
		ns.register(neighbours, name+"-0")
		ns.setLog(ns.pod(name), runningFor(0), log)
	}
	report := ns.scanWithForge()
	assert.Equal(t, map[string]placement{
		"waiting": {}, "refused": {}, "removed": {own, "annotation", "unlisted"}, "working": {neighbours, "forge", "online"},
	}, report.placements(t))
	assert.Empty(t, report.about("scope-mismatch"))
	assert.Len(t, report.about("identity-dead"), 2)
}

// Both pods are older than the repository that their runners name. Only one was made for it.
func (r recordsStack) changeOfScope(t *testing.T) {
	ns, before, after := r.namespace(t, "ci", unlabelled), r.repository(t), r.repository(t)
	for name, declared := range map[string]string{"rolling": before, "stayed": after} {
		ns.createAll(giteaRunner(name, declared).deployment())
		pod := ns.pod(name)
		ns.register(before, pod.Name)
		ns.setLog(pod, runningFor(time.Hour), startLine(pod.Name))
	}
	require.NoError(t, ns.kubectl("patch", "deployment/rolling", "-p",
		`{"spec": {"template": {"metadata": {"annotations": {"`+scopeKey+`": "`+after+`"}}}}}`).Err)
	report := ns.scanWithForge()
	assert.Equal(t, []string{"stayed"}, slices.Collect(maps.Keys(report.about("scope-mismatch"))))
	assert.Empty(t, report.about("identity-dead"))
	assert.Empty(t, report.about("runner-offline"))
}

func (r recordsStack) ungrantedScope(t *testing.T) {
	ns, hidden := r.namespace(t, "ci", unlabelled), r.repository(t)
	require.NoError(t, r.Gitea.CreateOrg("guests"))
	require.NoError(t, r.Gitea.CreateRepo("guests/app"))
	ns.deploy(undeclaredRunner("granted"), "guests/app")
	ns.deploy(undeclaredRunner("hidden"), hidden)
	ns.deploy(giteaRunner("mismatched", "guests/app"), hidden)
	ns.watchedIn(audit).awaitLearned("hidden", hidden) // as if the grant had been wider before

	// Gitea's list for the instance has every scope's records, and does not say whose they are.
	flag, proxy := ns.ownForgeConfig(r.Gitea.Token, "guests/*", "@instance")
	report := ns.scanJSON(flag)
	assert.Equal(t, map[string]placement{
		"granted": {"guests/app", "forge", "online"}, "hidden": {}, "mismatched": {"guests/app", "annotation", "unlisted"},
	}, report.placements(t))
	assert.NotContains(t, report.Stdout+report.Stderr, "acme")
	assert.Zero(t, proxy.Calls("acme"))
}

func (r recordsStack) changesDuringASearch(t *testing.T) {
	ns, early, doomed := r.namespace(t, "ci", unlabelled), r.repository(t), r.repository(t)
	ns.deploy(undeclaredRunner("steady"), early)
	ns.createAll(undeclaredRunner("late").deployment())
	late := ns.pod("late")
	ns.run(late, late.Name)
	token, err := r.Gitea.RegistrationToken(early)
	require.NoError(t, err)

	flag, proxy := ns.ownForgeConfig(r.Gitea.Token, "*", "*/*", "@instance")
	var registered, deleted sync.Once
	proxy.Set(func(w http.ResponseWriter, request *http.Request, forge http.Handler) {
		if strings.HasSuffix(request.URL.Path, doomed+"/actions/runners") {
			deleted.Do(func() { assert.NoError(t, r.Gitea.DeleteRepo(doomed)) })
		}
		faultproxy.None(w, request, forge)
		if strings.HasSuffix(request.URL.Path, early+"/actions/runners") {
			registered.Do(func() {
				_, err := r.Gitea.Register(token, late.Name)
				assert.NoError(t, err)
			})
		}
	})
	placed := ns.scanJSON(flag).placements(t)
	assert.Equal(t, early, placed["steady"].Scope, "a repository that is deleted must not end the search")
	assert.Contains(t, []string{"", early}, placed["late"].Scope, "a new record must not count as the instance's")
}

func (r recordsStack) credentialCannotList(t *testing.T) {
	ns, repository := r.namespace(t, "ci", unlabelled), r.repository(t)
	require.NoError(t, r.Gitea.CreateUser("reader"))
	_, err := r.Gitea.API().AddCollaborator("acme", path.Base(repository), "reader",
		sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeRead)})
	require.NoError(t, err)
	token, err := r.Gitea.CreateToken("reader", "all")
	require.NoError(t, err)
	pod, _ := ns.deploy(giteaRunner("declared", repository), repository)
	ns.setReadyFor(pod, readyLongEnough)
	ns.createAll(giteaRunner("orphan", "acme/gone").deployment())

	flag, _ := ns.ownForgeConfig(token, "acme/*")
	report := ns.scanJSON(flag)
	assert.Equal(t, placement{repository, "annotation", ""}, report.placements(t)["declared"])
	assert.Empty(t, report.about("runner-offline"))
	assert.Contains(t, report.about("scope-missing"), "orphan")
	assert.Equal(t, 1, report.ExitCode, report.Stderr)
	assert.Regexp(t, `Not fully checked .*read:repository.*declared`, report.Stderr)

	require.NoError(t, ns.kubectl("delete", "deployment", "orphan").Err)
	assert.Equal(t, 2, ns.scanJSON(flag).ExitCode, "nothing is broken, but the records could not be read")
}

func (r recordsStack) firstIncident(t *testing.T) {
	ns, repository := r.namespace(t, "ci", unlabelled), r.repository(t)
	ns.createAll(claim("data"))
	pod, _ := ns.deploy(undeclaredRunner("orphan").mounting("data"), repository)
	ns.watchedIn(enforce).awaitLearned("orphan", repository)

	t.Log("The repository is deleted while runnergate is not running.")
	require.NoError(t, r.RemoveReplica(r.Replicas()[0]))
	require.NoError(t, r.Gitea.DeleteRepo(repository))
	ns.setLog(pod, crashedWith(""), logUnregistered)
	_, err := r.AddReplica(t.Context())
	require.NoError(t, err)
	ns.awaitGauge("scope-missing", "orphan", 1)
	event := ns.awaitEvent("orphan", "scope-missing")
	assert.Contains(t, event, repository)
	assert.Contains(t, event, "delete deployment")
	finding := ns.scanWithForge().about("scope-missing")["orphan"]
	assert.Equal(t, "report", finding.Action)
	assert.Contains(t, finding.Message, repository)

	t.Log("With the watcher idle, admission warns from what is stored, and calls no forge.")
	r.Config.Watch.Interval = config.Duration("1h")
	require.NoError(t, r.Roll(t.Context()))
	ns.awaitGauge("scope-missing", "orphan", 1)
	aboutIt := r.proxy.Calls(repository)
	eventually(t, func(c *assert.CollectT) { // the token sweep may call meanwhile, for the other cases' namespaces
		calls := r.proxy.Calls("")
		changed := ns.kubectl("set", "env", "deployment/orphan", "CHANGED=1", "--dry-run=server")
		require.NoError(t, changed.Err)
		assert.Contains(t, warnedRules(changed), "scope-missing")
		require.NoError(t, ns.kubectl("delete", "pod", pod.Name).Err)
		pod = ns.nextPod("orphan")
		assert.Empty(t, sandbox.Injections(&pod.Spec))
		assert.Equal(c, calls, r.proxy.Calls(""))
	})
	ns.assertNoTokenSecret()
	assert.Equal(t, aboutIt, r.proxy.Calls(repository))

	t.Log("The clean-up list removes the runner and its claim.")
	for _, step := range remedySteps(finding.Remedy) {
		require.NoError(t, r.Shell(t.Context(), strings.Join(step.commands, "\n")).Err)
	}
	assert.Empty(t, slices.Concat(ns.remaining("deployments"), ns.remaining("pvc")), finding.Remedy)
}
