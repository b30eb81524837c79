package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/report"
)

const tidyRunner = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ci
spec:
  template:
    metadata:
      annotations:
        runnergate.io/scope: acme/widgets
    spec:
      terminationGracePeriodSeconds: 3600
      containers:
        - name: runner
          image: gitea/act_runner:0.6
          volumeMounts: [{name: data, mountPath: /data}]
`

const oneCleanRunner = `^Deployment default/ci .*\n\n1 runner, 0 findings.\n$`

var (
	rollingRunner = tidyRunner + "      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]\n"
	refusedRunner = strings.Replace(tidyRunner, "/scope", "/scoep", 1)
	formats       = []string{"text", "json", "sarif"}
)

func TestCheckExitsTheSameInEveryFormat(t *testing.T) {
	for _, c := range []struct {
		text   string
		code   int
		stderr string
	}{
		{tidyRunner, 0, "Rules skipped without --config: forge-unknown"},
		{rollingRunner, 0, "Rules skipped without --cluster: claim-reuse."},
		{refusedRunner, 1, ""},
		{refusedRunner + "---\na: [\n", 2, "error: stdin:17: broken YAML"},
		{"# nothing\n", 2, "error: no Kubernetes objects were found"},
	} {
		for _, format := range formats {
			got := checkText(c.text, "-o", format)
			assert.Equal(t, c.code, got.code, "%s: %s", format, c.text)
			assert.Contains(t, got.stderr, c.stderr)
			assert.Equal(t, format != "text", json.Valid([]byte(got.stdout)), got.stdout)
		}
	}
}

func TestCheckRefusesWrongUse(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	for want, got := range map[string]outcome{
		"nothing to check":           call("check"),
		"no such file":               call("check", "-f", absent),
		"one of text, json":          checkText(tidyRunner, "-o", "yaml"),
		"config: open " + absent:     checkText(tidyRunner, "--config", absent),
		"kubeconfig: stat " + absent: checkText(tidyRunner, "--cluster", "--kubeconfig", absent),
	} {
		assert.Equal(t, 2, got.code, want)
		assert.Contains(t, got.stderr, want)
	}
}

func TestCheckShowsAMutationAsTheChangeToMake(t *testing.T) {
	assert.Equal(t, `Deployment ci/ci (stdin): gitea, scope acme/widgets; `+
		`runnergate would put a token in "runner/GITEA_RUNNER_REGISTRATION_TOKEN".

stdin:5: mutate [recreate-strategy] Deployment ci/ci
  Claim data does not exist yet and is taken to be ReadWriteOnce, `+
		`so a rolling update could wait for ever on the old pod's volume.
  Set spec.strategy to {type: Recreate} in Git, with no rollingUpdate.
    spec:
      strategy:
        type: Recreate

1 runner, 1 finding (1 mutate).
`, checkText(rollingRunner, "-n", "ci").stdout)
}

func TestCheckJSONHasThePublicFields(t *testing.T) {
	const withScope = "annotations:\n        runnergate.io/scope: Acme/Widgets.git\n"
	got := checkText(strings.Replace(refusedRunner, "annotations:\n", withScope, 1), "-o", "json")
	var r report.Report
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &r))
	require.Len(t, r.Findings, 1)
	assert.JSONEq(t, fmt.Sprintf(`{
		"runners": [{"kind": "Deployment", "namespace": "default", "name": "ci", "flavor": "gitea", "scope": "acme/widgets",
			"scopeSource": "annotation", "forgeStatus": "",
			"tokenContainer": "runner", "tokenEnv": "GITEA_RUNNER_REGISTRATION_TOKEN"}],
		"findings": [{"rule": "invalid-annotation", "action": "deny",
			"kind": "Deployment", "namespace": "default", "name": "ci",
			"field": "spec.template.metadata.annotations[runnergate.io/scoep]", "message": %q,
			"remedy": "Did you mean runnergate.io/scope?",
			"file": "stdin", "line": 10}]}`, r.Findings[0].Message), got.stdout)
	assert.JSONEq(t, `{"runners": [], "findings": []}`,
		checkText("{apiVersion: v1, kind: Namespace}", "-o", "json").stdout)
}

func TestCheckReadsOnPastABrokenFileAndFindsClaimsInOthers(t *testing.T) {
	directory := t.TempDir()
	broken := writeFile(t, directory, "a.yaml", "a: 1\nb: c: d\n"+tidyRunner)
	runner := writeFile(t, directory, "b.yaml", rollingRunner)
	writeFile(t, directory, "c.yaml", "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, "+
		"spec: {accessModes: [ReadWriteOncePod]}}")
	writeFile(t, directory, "values.yaml", "replicas: 2\n")
	got := call("check", "-f", directory)
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, "error: "+broken+":2: broken YAML")
	assert.Contains(t, got.stderr, "Passed over 1 document")
	assert.Contains(t, got.stdout, runner+":5: mutate")
	assert.Contains(t, got.stdout, "is ReadWriteOncePod")
}

func TestCheckAsksTheForgeButNeverForAToken(t *testing.T) {
	forge, err := forgetest.NewForgejo(forgetest.Options{})
	require.NoError(t, err)
	t.Cleanup(forge.Close)
	require.NoError(t, forge.CreateOrg("acme"))
	directory := t.TempDir()
	config := writeFile(t, directory, "config.yaml", fmt.Sprintf(`{apiVersion: runnergate.io/v1alpha1, kind: Config,
		forges: [
		{name: home, type: forgejo, url: %q, tokenFile: %q, grants: [{namespaces: [default], scopes: ["acme/*"]}]}]}`,
		forge.URL, writeFile(t, directory, "token", forge.Token)))

	missing := checkText(tidyRunner, "--config", config)
	assert.Equal(t, 1, missing.code)
	assert.Contains(t, missing.stdout, "stdin:9: deny [scope-missing]")

	require.NoError(t, forge.CreateRepo("acme/widgets"))
	assert.Regexp(t, oneCleanRunner, checkText(tidyRunner, "--config", config).stdout)
	assert.Zero(t, forge.Calls("registration-token"))

	forge.Close()
	silent := checkText(tidyRunner, "--config", config)
	assert.Equal(t, 2, silent.code)
	assert.Contains(t, silent.stdout, "warn [scope-unverified]")
}

func TestCheckLeavesAnAnnotationWithAPlaceholderUnchecked(t *testing.T) {
	const scope = "runnergate.io/scope: acme/widgets"
	config := writeFile(t, t.TempDir(), "config.yaml", "{apiVersion: runnergate.io/v1alpha1, kind: Config}")
	for _, value := range []string{"${SCOPE}", "acme/${REPO:=widgets}", "https://${HOST}/acme/widgets"} {
		got := checkText(strings.Replace(tidyRunner, "acme/widgets", value, 1), "--config", config)
		assert.Regexp(t, oneCleanRunner, got.stdout, value)
		assert.Contains(t, got.stderr,
			"Not checked, as it holds a ${...} placeholder: runnergate.io/scope of Deployment default/ci in stdin.")
	}
	for annotation, code := range map[string]int{
		"forge: ${FORGE}": 0, "token-env: ${SLOT}": 0, "state-file: ${DATA}/.runner": 0,
		"token-env: $SLOT": 1, "token-evn: ${SLOT}": 1,
	} {
		got := checkText(strings.Replace(tidyRunner, scope, scope+"\n        runnergate.io/"+annotation, 1))
		assert.Equal(t, code, got.code, annotation)
		assert.Equal(t, code == 0, strings.Contains(got.stderr, "placeholder"), annotation)
	}
}

func TestCheckNeverPrintsASecret(t *testing.T) {
	const secret = "hunter2"
	const github = "apiVersion: v1\nkind: Pod\nmetadata: {name: ci}\nspec:\n  containers:\n" +
		"    - name: ci\n      image: myoung34/github-runner\n      "
	for _, text := range []string{
		github + "env: [{name: RUNNER_TOKEN, value: hunter2}]",
		github + "env: [{name: ACCESS_TOKEN, value: hunter2}, {name: REPO_URL, value: 'https://me:hunter2@example.com/a/b'}]",
		github + "env: [{name: RUNNER_TOKEN, value: x}, {name: REPO_URL, value: 'https://example.com/a/b?token=hunter2'}]",
		github + "command: [./config.sh, --token, hunter2, --url, 'me:hunter2@example.com/a/b']",
		github + "env: hunter2",
		strings.Replace(tidyRunner, "acme/widgets", "me:hunter2@example.com/a/b", 1),
		"kind: Secret\nstringData: {a: *hunter2}",
		"kind: Secret\nstringData: {a: !!int hunter2}",
		"kind: Secret\nstringData: {a: {{ hunter2 }}}",
		"kind: Secret\nstringData:\n  ? [hunter2]\n  : b",
		"kind: Secret\nstringData: {null: hunter2}",
		"kind: Secret\nstringData: {a: \"hunter2\\q\"}",
		"{}\n{\"token\": hunter2}",
		"hunter2",
	} {
		for _, format := range formats {
			got := checkText(text, "-o", format)
			assert.NotContains(t, got.stdout+got.stderr, secret, text)
		}
		got := checkText(text)
		assert.False(t, got.code == 0 && strings.Contains(got.stdout, " 0 findings"), "nothing was said of %s", text)
	}
}

func TestCheckKeepsNamesFromSteeringATerminal(t *testing.T) {
	const hostile = `"a\e[2J\x9b\u202e\n::error::b"`
	directory := t.TempDir()
	writeFile(t, directory, "a\x1b[2J.yaml",
		strings.NewReplacer("name: ci", "name: "+hostile, "claimName: data", "claimName: "+hostile).Replace(rollingRunner))
	writeFile(t, directory, "b\x1b[2J.yaml", "a: [")
	got := call("check", "-f", directory, "-n", "\x1b[2J")
	assert.Contains(t, got.stdout, `a\x1b[2J`)
	assert.NotRegexp(t, "[\x1b\u009b\u202e]|\n\\s*::error", got.stdout+got.stderr)
}

func TestCheckIsColouredOnlyOnATerminal(t *testing.T) {
	firstLine := func() string {
		screen, terminal, err := pty.Open()
		require.NoError(t, err)
		defer screen.Close()
		defer terminal.Close()
		root := newRootCommand("runnergate")
		root.SetArgs([]string{"check", "-f", "-"})
		root.SetIn(strings.NewReader(refusedRunner))
		root.SetOut(terminal)
		root.SetErr(terminal)
		require.Equal(t, 1, run(root))
		line, err := bufio.NewReader(screen).ReadString(']')
		require.NoError(t, err)
		return line
	}
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	assert.Contains(t, firstLine(), "\x1b[1;31mdeny\x1b[0m")
	assert.NotContains(t, checkText(refusedRunner).stdout, "\x1b")
	t.Setenv("NO_COLOR", "1")
	assert.NotContains(t, firstLine(), "\x1b")
}
