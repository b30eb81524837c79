package e2e_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
)

// assertSilent expects scan to see a runner, and to report nothing but what the webhook would change.
func (ns space) assertSilent() {
	ns.t.Helper()
	asTenant := ns.asTenant()
	report := ns.scanJSON(asTenant)
	findings := report.Findings
	if strings.Contains(report.Stderr, "ARC's listener pods (not permitted)") { // they may be in any namespace
		assert.Equal(ns.t, 2, report.ExitCode, report.Stderr)
		report = ns.scanJSON(asTenant, ns.asPodLister())
		findings = append(findings, report.Findings...)
	}
	assert.NotEmpty(ns.t, report.Runners)
	assert.Zero(ns.t, report.ExitCode, report.Stderr)
	// These pods never register, which the forge would rightly show. TestForgeRecords has the controls for that.
	withForge := slices.DeleteFunc(ns.scanJSON("--config", ns.ConfigFile).Findings, func(f scanFinding) bool {
		return f.Rule == "runner-offline" && strings.Contains(f.Message, "on forge gitea")
	})
	for _, f := range append(withForge, findings...) {
		assert.Equal(ns.t, "mutate", f.Action, "%s: %s", f.Rule, f.Message)
	}
}

// asPodLister returns the flag for a group that may list the pods of every namespace.
func (ns space) asPodLister() string {
	require.NoError(ns.t, ns.kubectl("create", "clusterrole", ns.name, "--verb=list", "--resource=pods").Err)
	require.NoError(ns.t, ns.kubectl("create", "clusterrolebinding", ns.name, "--clusterrole", ns.name,
		"--group", ns.name).Err)
	eventually(ns.t, func(c *assert.CollectT) {
		assert.NoError(c, ns.kubectl("auth", "can-i", "list", "pods", "-A", "--as=tenant", "--as-group", ns.name).Err)
	})
	return "--as-group=" + ns.name
}

// idleRunner gives scan something to list where the rest is not a runner, or has finished.
func idleRunner() *batchv1.CronJob { return giteaRunner("other", "@instance").cronJob() }

var healthySituations = map[string]func(ns space){
	"a Deployment at zero": func(ns space) {
		deployment := instanceRunner().deployment()
		deployment.Spec.Replicas = new(int32(0))
		ns.createAll(deployment)
	},
	"a DaemonSet that fits no node": func(ns space) { ns.createAll(giteaRunner("runner", "acme/widgets").daemonSet()) },
	"a suspended Job": func(ns space) {
		job := instanceRunner().job()
		job.Spec.Suspend = new(true)
		ns.createAll(job)
	},
	"a finished Job": func(ns space) {
		ns.createAll(instanceRunner().job(), idleRunner())
		ns.nextPodIs(statusSucceeded)
	},
	"a Job that succeeded at its second try": func(ns space) {
		ns.createAll(instanceRunner().job(), idleRunner())
		ns.nextPodIs(statusFailed)
		ns.nextPodIs(statusSucceeded)
	},
	"an idle CronJob":                      func(ns space) { ns.runJobs() },
	"a CronJob whose latest Job succeeded": func(ns space) { ns.runJobs(statusFailed, statusFailed, statusSucceeded) },
	"a suspended CronJob whose last Job failed": func(ns space) {
		ns.runJobs(statusFailed)
		require.NoError(ns.t, ns.kubectl("patch", "cronjob/runner", "-p", "spec: {suspend: true}").Err)
	},
	"a pod that has no status yet": func(ns space) {
		ns.createAll(instanceRunner().deployment())
		ns.pod("runner")
	},
	"an old pod that stopped being Ready a minute ago": func(ns space) {
		ns.createAll(instanceRunner().deployment())
		ns.nextPodIs(runnerStatus("Running", false, "NOW-1m", "state: {running: {startedAt: NOW-72h}}"))
	},
	"a pod that recovered from a crash loop long ago": func(ns space) {
		ns.createAll(instanceRunner().deployment())
		ns.nextPodIs(runnerStatus("Running", true, "NOW-72h", "restartCount: 300, state: {running: {startedAt: NOW-72h}}, "+
			"lastState: {terminated: {exitCode: 137, reason: OOMKilled, finishedAt: NOW-72h}}"))
	},
	"a one-job runner that restarts after each job": func(ns space) {
		ns.createAll(instanceRunner().deployment())
		ns.nextPodIs(runnerStatus("Running", true, "NOW-10s", "restartCount: 300, state: {running: {startedAt: NOW-10s}}, "+
			"lastState: {terminated: {exitCode: 0, reason: Completed, startedAt: NOW-20m, finishedAt: NOW-11s}}"))
	},
	"a rollout in progress": func(ns space) {
		ns.createAll(instanceRunner().deployment())
		ns.nextPodIs(statusReady)
		require.NoError(ns.t, ns.kubectl("rollout", "restart", "deployment/runner").Err)
		ns.nextPodIs(statusStarting)
	},
	"an old pod that is finishing its job": func(ns space) {
		runner := instanceRunner()
		runner.Finalizers = []string{"example.com/still-running"}
		ns.createAll(runner.deployment())
		ns.nextPodIs(runnerStatus("Running", false, "NOW-30m", "state: {running: {startedAt: NOW-2h}}"))
		require.NoError(ns.t, ns.kubectl("delete", "pod", ns.pod("runner").Name, "--wait=false").Err)
		ns.nextPodIs(statusReady)
	},
	"a runner that could not fetch, but has run a task since": func(ns space) {
		ns.createAll(instanceRunner().deployment())
		ns.setLog(ns.pod("runner"), runningFor(time.Hour),
			strings.Repeat(`level=error msg="failed to fetch task" error="unavailable: connection refused"`+"\n", 3)+
				`level=info msg="task 7 repo is acme/widgets https://github.com http://forge.example.com"`)
	},
	"a crashing workload that is not a runner": func(ns space) {
		ns.createAll(idleRunner(), plainPod("runner").deployment())
		ns.nextPodIs(strings.Replace(statusCrashing, "name: runner", "name: web", 1))
	},
}

func TestHealthyRunnersHaveNoFinding(t *testing.T) {
	t.Parallel()
	run := func(name string, prepare func(space)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := shared(t).namespace(t, "ci", unlabelled)
			prepare(ns)
			ns.assertSilent()
		})
	}
	for name, prepare := range healthySituations {
		run(name, prepare)
	}
	for state, status := range map[string]string{"Ready": statusReady, "starting": statusStarting} {
		for kind, workload := range workloadsOf(instanceRunner()) {
			run("a "+state+" "+kind, func(ns space) {
				ns.createAll(workload)
				ns.nextPodIs(status)
			})
		}
	}
	for _, name := range testdataNames(t, "healthy") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns, manifest := shared(t).namespaceFor(t, "healthy/"+name+".yaml", unlabelled)
			ns.replay(manifest)
			ns.assertSilent()
		})
	}
}
