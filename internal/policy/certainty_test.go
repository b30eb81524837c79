package policy_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
)

func TestAScopeThatEnvFromMayOverrideDeniesNothing(t *testing.T) {
	const secret, chosen = "{secretRef: {name: s}}", "{name: RUNNER_SCOPE, value: repo},"
	for _, c := range []struct{ annotations, repository, env, envFrom, want string }{
		{"", "widgets", "", secret, ""},
		{widgets, "widgets", "", secret, ""},
		{"", "gone", "", secret, "warn scope-missing"},
		{"", "gone", "", "{configMapRef: {name: c}}", "warn scope-missing"},
		{"", "gone", chosen, secret, "deny scope-missing"},
		{"", "gone", "", "{prefix: JOB_, secretRef: {name: s}}", "deny scope-missing"},
		{gone, "gone", "", secret, "deny scope-missing"},
		{"runnergate.io/scope: acme", "widgets", "", secret, "warn scope-mismatch"},
		{"runnergate.io/scope: acme", "widgets", chosen, secret, "deny scope-mismatch"},
		{widgets, "other", "", secret, "deny scope-mismatch"}, // envFrom cannot select another repository
	} {
		container := `{name: runner, image: myoung34/github-runner, envFrom: [` + c.envFrom + `], env: [` + c.env +
			`{name: ACCESS_TOKEN, valueFrom: {}}, {name: REPO_URL, value: "https://github.com/acme/` + c.repository + `"}]}`
		found := judgeFile(t, deployment(c.annotations, container, ""), nil, rule.ScopeMissing, rule.ScopeMismatch)
		assert.Equal(t, c.want, outcome(found), "%+v", c)
	}
}

func TestASecretThatMustHoldTheCredentialIsNotTakenToSelectTheScope(t *testing.T) {
	container := `{name: runner, image: myoung34/github-runner, envFrom: [{secretRef: {name: s}}],
		env: [{name: REPO_URL, value: "https://github.com/acme/gone"}]}`
	assert.Equal(t, "deny scope-missing", outcome(judgeFile(t, deployment("", container, ""), nil, rule.ScopeMissing)))
	ofTheOwner := deployment("runnergate.io/scope: acme", container, "")
	assert.Equal(t, "warn scope-mismatch", outcome(judgeFile(t, ofTheOwner, nil, rule.ScopeMismatch)),
		"unless the annotation suggests that it does")
}

// configMap is an input in which every ConfigMap has the same data.
type configMap map[string]string

func (c configMap) ConfigMap(string) map[string]string { return c }
func (configMap) SecretKeys(string) []string           { return nil }
func (configMap) Claim(string) *object.Object          { return nil }
func (configMap) Autoscaler() *object.Autoscaler       { return nil }

func judgeFile(t *testing.T, manifest string, input configMap, rules ...*rule.Rule) policy.Evaluation {
	t.Helper()
	w := newWorld(t, "")
	w.FromFiles = true
	s := w.Resolve(create(t, manifest).Workload)
	s.Input = input
	return w.Evaluate(t.Context(), s, rules)
}

func TestStateIsSharedUnlessSomethingMovesIt(t *testing.T) {
	const claim, config = "persistentVolumeClaim: {claimName: c}", "env: [{name: CONFIG_FILE, value: /etc/ci/config}]"
	after := func(cd string) string {
		return "command: [sh, -c, '" + cd + "; act_runner register --token $T; act_runner daemon']"
	}
	for _, c := range []struct {
		kind, pod, container, volume, config string
		want                                 bool
	}{
		{volume: "nfs: {server: nas}", want: true},
		{volume: "hostPath: {path: /ci}"},
		{kind: "DaemonSet", volume: claim, want: true},
		{kind: "DaemonSet", volume: claim, pod: "nodeSelector: {kubernetes.io/hostname: one}"},
		{volume: claim, container: after("cd /data/ci"), want: true},
		{volume: claim, container: after("cd /data/$HOSTNAME")},
		{volume: claim, container: after("cd /tmp")},
		{volume: claim, container: after("cd /tmp; wget x; cd /data"), want: true},
		{volume: claim, container: after("cd ci"), want: true},
		{volume: claim, container: config, want: true}, // a file that cannot be read seldom moves it
		{volume: claim, container: config, config: "runner:\n  file: /tmp/.runner"},
		{volume: claim, container: config, config: "runner:\n  file: .runner", want: true},
		{volume: claim, container: config, config: "runner:\n  # file: /tmp/x\n  env_file: .env", want: true},
	} {
		manifest := `{apiVersion: apps/v1, kind: Deployment, metadata: {name: runner}, spec: {replicas: 2, template: {spec: {
			volumes: [{name: data, ` + c.volume + `}, {name: files, configMap: {name: c}}],
			containers: [{name: runner, image: gitea/act_runner, volumeMounts: [
				{name: data, mountPath: /data}, {name: files, mountPath: /etc/ci}], ` + c.container + `}], ` + c.pod + `}}}}`
		if c.kind != "" {
			manifest = strings.NewReplacer("Deployment", c.kind, "replicas: 2,", "").Replace(manifest)
		}
		found := judgeFile(t, manifest, configMap{"config": c.config}, rule.SharedState)
		assert.Equal(t, c.want, found.Has(rule.Warn), "%+v", c)
	}
}

func TestAdviceFitsTheObject(t *testing.T) {
	const rolling = "strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}"
	for _, c := range []struct {
		rule           *rule.Rule
		manifest, want string
	}{
		{rule.RecreateStrategy, deployment(widgets, giteaContainer, rolling), "type: Recreate\n      rollingUpdate: null\n"},
		{rule.TokenSlotUnknown, deployment(widgets, "{name: backup, image: restic}", ""), "remove runnergate.io/scope"},
		{rule.NeverRegisters, deployment(widgets, giteaAt("https://h/git/Acme/widgets.git"), ""), "the forge alone"},
		{rule.StopKillsJobs, deployment("", githubFor("")+", {name: d, image: 'docker:dind'}", ""), "must exec run.sh"},
	} {
		found := judgeFile(t, c.manifest, nil, c.rule).Findings()
		require.Len(t, found, 1, c.rule.ID)
		assert.Contains(t, found[0].Remedy, c.want)
	}
	underPath := deployment("runnergate.io/scope: git", giteaAt("https://h/git"), "")
	assert.Empty(t, judgeFile(t, underPath, nil, rule.NeverRegisters).Findings())
}
