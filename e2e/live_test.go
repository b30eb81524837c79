package e2e_test

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// diagnosis is what scan must say about a situation with one runner.
type diagnosis struct {
	rule   string
	also   string   // the one other cause that may be reported beside it
	says   []string // patterns that the rule's findings match
	never  []string // patterns that no output matches, such as text from a log
	advice bool     // the runner still takes jobs, so scan exits with 0
}

// causeRules each give a reason why a runner takes no jobs.
var causeRules = []string{
	"runner-down", "runner-offline", "identity-dead", "token-rejected", "token-unavailable",
	"runner-version-deprecated", "ephemeral-runner-failed", "rollout-stalled", "scope-missing",
}

const logsCommand = `kubectl -n \S+ logs `

var liveCases = map[string]diagnosis{
	"already-configured": {rule: "runner-down", says: []string{"already configured"}, never: []string{"To reconfigure"}},
	"arc-deprecated-exit-zero": {rule: "runner-version-deprecated", also: "ephemeral-runner-failed",
		says: []string{"current runner image"}},
	"arc-failed-cause-hidden": {rule: "ephemeral-runner-failed", says: []string{`Not found|status\.message`}},
	"arc-image-never-pulled":  {rule: "runner-down", says: []string{"pool-runner-a", "ImagePullBackOff"}},
	"arc-listener-dead": {rule: "runner-down", says: []string{"pool-754b578d-listener", "(?i)apply it (again|anew)"},
		never: []string{"StatusCode"}},
	"arc-outdated":          {rule: "runner-version-deprecated", says: []string{"Outdated"}},
	"arc-pods-keep-failing": {rule: "runner-down", says: []string{"pool-runner-a"}},
	"arc-ready-zombies": {rule: "runner-offline", never: []string{"medium trust"},
		says: []string{`delete ephemeralrunner\S* .*pool-runner-a`, `delete ephemeralrunner\S* .*pool-runner-b`}},
	"arc-sidecar-dead":                  {rule: "runner-down", says: []string{"dind", `code 3\b`, logsCommand + ".*dind"}},
	"arc-unschedulable-blamed-on-token": {rule: "runner-down", says: []string{"legacy-a-b", "3 Insufficient cpu"}},
	"crash-loop-forge-unreachable":      {rule: "runner-down", says: []string{"CrashLoopBackOff"}},
	"crash-loop-other-cause": {rule: "runner-down", never: []string{"Unable to open log"},
		says: []string{"runner-0", `container \W?runner`, `code 99\b`, "1,?700", logsCommand + "(pod/)?runner-0"}},
	"evicted-mid-job": {rule: "runner-killed", also: "runner-down", advice: true,
		says: []string{
			"legacy-a-b", "(?i)evicted", "low on resource", "(?i)request.*ephemeral-storage",
		}},
	"keda-dead-identity":   {rule: "identity-dead"},
	"keda-edit-kills-jobs": {rule: "stop-kills-jobs", advice: true, says: []string{"strategy: \"?gradual"}},
	"keda-every-job-fails": {
		rule: "runner-down", says: []string{`code 1\b`, logsCommand}, never: []string{"0123456789abcdef"},
	},
	"keda-pods-refused":   {rule: "runner-down", says: []string{"violates PodSecurity"}},
	"keda-scaler-failing": {rule: "runner-down", says: []string{"TriggerError|context deadline exceeded"}},
	"myoung34-reuse":      {rule: "identity-dead", says: []string{"/runner/data"}},
	"own-token-script-wrong-remedy": {rule: "identity-dead", says: []string{`\.runner`, "(?i)replace the pod|delete pod"},
		never: []string{"runnergate.io/state-file", "Create a new runner"}},
	"ready-but-fetch-fails": {
		rule: "runner-offline", says: []string{logsCommand}, never: []string{"CreateTaskForRunner"},
	},
	"repo-deleted-no-annotation": {rule: "identity-dead", says: []string{"repository.* (gone|deleted)", "scan"}},
	"rollout-kills-jobs": {rule: "stop-kills-jobs", advice: true,
		says: []string{"restartPolicy: Always", "terminationGracePeriodSeconds", "shutdown_timeout"}},
	"too-old-to-register": {rule: "runner-version-deprecated"},
}

func testdataNames(t *testing.T, directory string) (names []string) {
	t.Helper()
	files, err := fs.Glob(os.DirFS("testdata/"+directory), "*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file, ".yaml"))
	}
	return names
}

func TestScanGivesTheCauseOfEachBrokenRunner(t *testing.T) {
	t.Parallel()
	for _, name := range testdataNames(t, "live") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.Contains(t, liveCases, name)
			ns, manifest := shared(t).namespaceFor(t, "live/"+name+".yaml", unlabelled)
			ns.replay(manifest)
			ns.assertDiagnosis(liveCases[name])
		})
	}
}

func (ns space) assertDiagnosis(want diagnosis) {
	t := ns.t
	t.Helper()
	var report scanReport
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		report = ns.scanJSON("--config", ns.ConfigFile)
		assert.NotEmpty(c, report.about(want.rule), report.Stdout+report.Stderr)
	}, settleTimeout, time.Second)

	var text string
	for _, f := range report.Findings {
		if f.Rule == want.rule {
			text += f.Message + "\n" + f.Remedy + "\n"
		} else if f.Rule != want.also {
			assert.NotContains(t, causeRules, f.Rule, "a second cause: %s", f.Message)
		}
	}
	t.Log(text)
	for _, pattern := range want.says {
		assert.Regexp(t, pattern, text)
	}
	for _, pattern := range append(want.never, logSecret) {
		assert.NotRegexp(t, pattern, report.Stdout+report.Stderr)
	}
	if want.advice && len(report.about(want.also)) == 0 {
		assert.Zero(t, report.ExitCode, report.Stderr)
	} else {
		assert.Equal(t, 1, report.ExitCode, report.Stderr)
	}
}

func TestWhatKillsJobsDrawsAWarningAtAdmission(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"keda-edit-kills-jobs", "rollout-kills-jobs"} {
		ns, manifest := shared(t).namespaceFor(t, "live/"+name+".yaml", enforce)
		workload, _, _ := strings.Cut(manifest, "\n---\n")
		applied := ns.applyYAML(workload, "--dry-run=server")
		require.NoError(t, applied.Err)
		assert.True(t, slices.Contains(warnedRules(applied), "stop-kills-jobs"), applied.Stderr)
	}
}

func TestTheAdviceOnGracePeriodsNamesTheRunnersOwnTimeout(t *testing.T) {
	t.Parallel()
	ns, manifest := shared(t).namespaceFor(t, "rules/short-grace-period.yaml", unlabelled)
	for image, hasTimeout := range map[string]bool{
		"gitea/act_runner:0.2.13": true,
		`code.forgejo.org/forgejo/runner:12` + "\n          command: [forgejo-runner, daemon]": true,
		"myoung34/github-runner": false,
	} {
		report := ns.checkJSON(strings.ReplaceAll(manifest, "gitea/act_runner:0.2.13", image))
		remedy := report.about("short-grace-period")["failing"].Remedy
		assert.Contains(t, remedy, "terminationGracePeriodSeconds", image)
		assert.Equal(t, hasTimeout, strings.Contains(remedy, "shutdown_timeout"), "%s: %s", image, remedy)
	}
}

func TestTheExamplesLetAJobOutliveARollout(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", unlabelled)
	for _, file := range []string{"runner.yaml", "statefulset-runner.yaml", "orphaned-runner.yaml"} {
		manifest := exampleFile(t, file)
		assert.Regexp(t, `(?s)terminationGracePeriodSeconds: 3600\n.*CONFIG_FILE.*shutdown_timeout: 59m`, manifest)
		for _, f := range ns.checkJSON(manifest).Findings {
			assert.NotEqual(t, "warn", f.Action, "%s: %s", file, f.Message)
		}
	}
}
