package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// readyLongEnough is longer than a runner is given to connect.
const readyLongEnough = 5 * time.Minute

// replayInOwnRepository creates a rule's situation in a repository that no other test uses.
func (r recordsStack) replayInOwnRepository(t *testing.T, rule string) (ns space, repository string) {
	ns, manifest := r.namespaceFor(t, "rules/"+rule+".yaml", unlabelled)
	repository = r.repository(t)
	ns.register(repository, "r")
	ns.replay(strings.ReplaceAll(manifest, "acme/widgets", repository))
	return ns.watchedIn(audit), repository
}

func (ns space) onlyJob(c require.TestingT, repository string) *sdk.ActionWorkflowJob {
	owner, name, _ := strings.Cut(repository, "/")
	list, _, err := ns.Gitea.API().ListRepoActionJobs(owner, name, sdk.ListRepoActionJobsOptions{})
	require.NoError(c, err)
	require.Len(c, list.Jobs, 1)
	return list.Jobs[0]
}

func (ns space) takeJob(runner giteaserver.Runner) (task int64) {
	eventually(ns.t, func(c *assert.CollectT) {
		var err error
		task, err = runner.FetchTask()
		require.NoError(c, err)
		require.NotZero(c, task)
	})
	return task
}

func (r recordsStack) jobsWaiting(t *testing.T) {
	ns, repository := r.replayInOwnRepository(t, "jobs-waiting")
	require.NoError(t, r.Gitea.PushWorkflow(repository, "arm64"))
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, "queued", ns.onlyJob(c, repository).Status) })
	report := ns.scanWithForge()
	assert.Empty(t, report.about("jobs-waiting"), "the job is new")
	assert.Equal(t, "online", report.placements(t)["runner"].ForgeStatus)

	r.oldJobs.Store("/api/v1/repos/"+repository+"/actions/jobs", true)
	ns.awaitGauge("jobs-waiting", "runner", 1)
	assert.Regexp(t, `1 queued job.* 6[01]m.* no online runner offers "arm64"`,
		ns.scanWithForge().about("jobs-waiting")["runner"].Message)

	token, err := r.Gitea.RegistrationToken(repository)
	require.NoError(t, err)
	arm, err := giteaserver.Registration{Token: token, Name: "arm", Labels: []string{"arm64"}}.Send(r.Gitea.URL)
	require.NoError(t, err)
	ns.takeJob(arm)
	ns.awaitGauge("jobs-waiting", "runner", 0)
}

func (r recordsStack) recordsLeftBehind(t *testing.T) {
	ns, repository := r.replayInOwnRepository(t, "records-left-behind")
	ns.registerOffline(repository, "laptop")
	ns.registerOffline(repository, "runner-arm-7d9f8c6b5-x7k2p") // of another Deployment
	assert.Empty(t, ns.scanWithForge().about("records-left-behind"))

	var pile []int64
	for range 30 {
		pile = append(pile, ns.registerOffline(repository, fmt.Sprint("runner-7d9f8c6b5-", rand.String(5))).ID)
	}
	ns.awaitGauge("records-left-behind", "runner", 1)
	assert.Contains(t, ns.scanWithForge().about("records-left-behind")["runner"].Message, "30 offline runners")
	for _, id := range pile {
		ns.deleteRecord(repository, id)
	}
	ns.awaitGauge("records-left-behind", "runner", 0)
}

func (r recordsStack) runnerOffline(t *testing.T) {
	ns, repository := r.namespace(t, "ci", unlabelled), r.repository(t)
	pods := map[string]*corev1.Pod{}
	for _, name := range []string{"offline", "unlisted", "starting"} {
		ns.createAll(giteaRunner(name, repository).deployment())
		pods[name] = ns.pod(name)
		ns.run(pods[name], pods[name].Name)
	}
	offline := ns.registerOffline(repository, pods["offline"].Name)
	pods["online"], _ = ns.deploy(giteaRunner("online", repository), repository)
	for _, name := range []string{"offline", "unlisted", "online"} {
		ns.setReadyFor(pods[name], readyLongEnough)
	}
	ns.watchedIn(audit).awaitGauge("runner-offline", "offline", 1)
	ns.awaitGauge("runner-offline", "unlisted", 1)
	found := ns.scanWithForge().about("runner-offline")
	assert.Len(t, found, 2)
	assert.Contains(t, found["offline"].Message, "lists it as offline")
	assert.Contains(t, found["unlisted"].Message, "does not list it")

	ns.keepOnline(offline)
	ns.register(repository, pods["unlisted"].Name)
	ns.awaitGauge("runner-offline", "offline", 0)
	ns.awaitGauge("runner-offline", "unlisted", 0)
}

// Gitea lists every runner for the instance, so these two look alike there.
func (r recordsStack) registeredBelowTheInstance(t *testing.T) {
	ns, repository := r.namespace(t, "ci", unlabelled), r.repository(t)
	ns.deploy(giteaRunner("lower", "@instance"), repository)
	ns.deploy(giteaRunner("as-declared", "@instance"), "@instance")
	found := ns.scanWithForge().about("scope-mismatch")
	assert.Len(t, found, 1)
	assert.Regexp(t, "names @instance.*"+repository, found["lower"].Message)
}

func (r recordsStack) registeredElsewhere(t *testing.T) {
	ns, declared := r.namespace(t, "ci", unlabelled), r.repository(t)
	pod, _ := ns.deploy(giteaRunner("elsewhere", declared), "@instance")
	ns.setReadyFor(pod, readyLongEnough)
	ns.watchedIn(enforce).awaitGauge("scope-mismatch", "elsewhere", 1)
	report := ns.scanWithForge()
	finding := report.about("scope-mismatch")["elsewhere"]
	assert.Equal(t, "report", finding.Action)
	assert.Regexp(t, declared+".*instance", finding.Message)
	assert.Contains(t, finding.Remedy, "register again")
	assert.Empty(t, report.about("runner-offline"))

	require.NoError(t, ns.kubectl("delete", "pod", pod.Name).Err)
	pod = ns.nextPod("elsewhere")
	runner, err := r.Gitea.Register(ns.token(pod), pod.Name)
	require.NoError(t, err)
	ns.keepOnline(runner)
	ns.run(pod, pod.Name)
	ns.awaitScans(1)
	ns.awaitGauge("scope-mismatch", "elsewhere", 0)
}
