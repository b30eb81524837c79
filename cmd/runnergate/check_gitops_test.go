package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/forge/forgetest"
)

// githubConfig returns the flag for a GitHub that has acme/widgets, and grants acme/* to namespace ci.
func githubConfig(t *testing.T) (flag string) {
	t.Helper()
	forge, err := forgetest.NewGitHub(forgetest.Options{})
	require.NoError(t, err)
	t.Cleanup(forge.Close)
	require.NoError(t, forge.CreateOrg("acme"))
	require.NoError(t, forge.CreateRepo("acme/widgets"))
	directory := t.TempDir()
	return "--config=" + writeFile(t, directory, "config.yaml", fmt.Sprintf(`{apiVersion: runnergate.io/v1alpha1,
		kind: Config, forges: [{name: hub, type: github, url: %q, aliases: ["https://github.com"], tokenFile: %q,
		grants: [{namespaces: [ci], scopes: ["acme/*"]}]}]}`, forge.URL, writeFile(t, directory, "token", forge.Token)))
}

var githubRunner = strings.Replace(tidyRunner, "gitea/act_runner:0.6", "myoung34/github-runner", 1)

func (c checked) actions() (actions []string) {
	for _, f := range c.Findings {
		actions = append(actions, string(f.Action)+" "+f.Rule)
	}
	return actions
}

func applicationSet(generator, path string) string {
	return "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: apps}, spec: {generators: [" +
		generator + "], template: {metadata: {name: a}, spec: {destination: {namespace: '{{ .team.ns }}'}, source: {" +
		thisRepo + "path: '" + path + "'}}}}}"
}

func TestCheckExpandsAGitFilesGenerator(t *testing.T) {
	for text, want := range map[string][]string{
		`{"team": {"ns": "ci"}}`:               {"ci/ci acme/widgets"},
		"- team: {ns: one}\n- team: {ns: two}": {"one/ci acme/widgets", "two/ci acme/widgets"},
		"broken: [":                            {"${generated}/ci acme/widgets"},
	} {
		got := tree{
			"set.yaml":       applicationSet("{git: {"+thisRepo+"files: [{path: apps/*/config}]}}", "{{ .path.path }}"),
			"apps/a/ci.yaml": tidyRunner, "apps/a/config": text,
		}.check(t)
		assert.Equal(t, 0, got.code, got.stderr)
		assert.Equal(t, want, got.runners())
	}
}

func TestCheckDoesNotGuessTheNamespaceOfAnApplicationSet(t *testing.T) {
	files := runnerChart("apps/chart", tree{
		"set.yaml":       applicationSet("{plugin: {}}", "apps/{{ .name }}"),
		"apps/a/ci.yaml": tidyRunner, "other/ci.yaml": tidyRunner,
	})
	got := files.check(t)
	assert.Equal(t, 0, got.code, got.stderr)
	assert.Contains(t, got.stderr, "ApplicationSet default/apps was not expanded")
	assert.ElementsMatch(t, []string{
		"${generated}/ci acme/widgets", "${generated}/release-name acme/default", "default/ci acme/widgets",
	}, got.runners())
	assert.NotContains(t, files.check(t, "-n", "ci").stdout, "${generated}")
}

func TestCheckAdvisesNoGrantToAnAssumedNamespace(t *testing.T) {
	config := githubConfig(t)
	inChart := strings.Replace(githubRunner, "name: ci", "name: ci\n  namespace: {{ .Release.Namespace }}", 1)
	release := helmRelease("a", scaleSet+"values: {githubConfigUrl: 'https://github.com/acme/widgets'}")
	for name, c := range map[string]struct {
		files     tree
		flag      string
		isAssumed bool
	}{
		"no namespace": {tree{"a.yaml": githubRunner}, config, true},
		"a chart":      {tree{"Chart.yaml": chartFile, "templates/a.yaml": inChart}, config, true},
		"a release":    {tree{"a.yaml": strings.Replace(release, ", namespace: ci", "", 1)}, config, true},

		"a release in default": {tree{"a.yaml": strings.Replace(release, ": ci", ": default", 1)}, config, false},
		"the flag":             {tree{"a.yaml": githubRunner}, "-n=default", false},
		"a kustomization": {
			tree{"a.yaml": githubRunner, "kustomization.yaml": "{namespace: default, resources: [a.yaml]}"}, config, false,
		},
	} {
		got := c.files.check(t, config, c.flag)
		require.Len(t, got.Findings, 1, name)
		assert.Equal(t, c.isAssumed, strings.Contains(got.Findings[0].Remedy, "pass it with -n"), name)
		assert.Equal(t, !c.isAssumed, strings.Contains(got.Findings[0].Remedy, "grant"), name)
	}
}

func TestCheckPassesARunnerThatIsScaledToZero(t *testing.T) {
	config := githubConfig(t)
	for code, verdict := range []string{"warn scope-missing", "deny scope-missing"} {
		text := strings.Replace(githubRunner, "widgets", "gone", 1) + fmt.Sprintf("  replicas: %d\n", code)
		got := tree{"a.yaml": text}.check(t, config, "-n=ci")
		assert.Equal(t, code, got.code)
		assert.Equal(t, []string{verdict}, got.actions())
		assert.Equal(t, code == 0, strings.Contains(got.stdout, "creating it or starting it is refused"))
	}
}

func TestCheckReportsAVariableThatFluxWouldEmpty(t *testing.T) {
	const inline, advice = "{substitute: {A: b}}", "Kustomization a does not define. Flux empties such a variable"
	script := func(token string) string {
		return tidyRunner + "          command: [sh, -c, 'act_runner register --token " + token + "; act_runner daemon']\n"
	}
	disabled := "name: ci\n  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}"
	mounted := tidyRunner + "      volumes: [{name: data, configMap: {name: s}}]\n---\n" +
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {a: 'echo ${TOKEN}'}}"
	for name, c := range map[string]struct {
		postBuild, text string
		code            int
	}{
		"undefined":         {inline, script("${TOKEN}"), 2},
		"a string function": {inline, script("${TOKEN%x}"), 2},
		"in its ConfigMap":  {inline, mounted, 2},
		"always":            {"{substituteStrategy: Always}", script("${TOKEN}"), 2},
		"escaped":           {inline, script("$${TOKEN}"), 0},
		"no braces":         {inline, script("$TOKEN"), 0},
		"no variables":      {"{}", script("${TOKEN}"), 0},
		"an unread source":  {"{substituteFrom: [{kind: Secret, name: s}]}", script("${TOKEN}"), 0},
		"disabled":          {inline, strings.Replace(script("${TOKEN}"), "name: ci", disabled, 1), 0},
		"other software":    {inline, strings.Replace(mounted, "{name: s}, data", "{name: web}, data", 1), 0},
	} {
		got := tree{"a.yaml": fluxKustomization("a", "path: ./r, postBuild: "+c.postBuild), "r/a.yaml": c.text}.check(t)
		assert.Equal(t, c.code, got.code, name)
		assert.Equal(t, c.code == 2, strings.Contains(got.stderr, "write $${TOKEN}"), name)
	}

	t.Chdir(tree{
		".git/HEAD": "", "r/a.yaml": script("${TOKEN}"),
		"apps/a.yaml": fluxKustomization("a", "path: ./r, postBuild: "+inline),
	}.write(t))
	part := call("check", "-f", "apps")
	assert.Equal(t, 0, part.code, "a parent Kustomization may define it")
	assert.Contains(t, part.stderr, advice)
}

const scriptedPod = `apiVersion: v1
kind: Pod
spec:
  terminationGracePeriodSeconds: 3600
  containers:
    - {name: work, image: ubuntu, command: [bash, /s/start.sh], volumeMounts: [{name: s, mountPath: /s}],
       env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: a, key: b}}}]}
  volumes: [{name: s, configMap: {name: s}}]
metadata:
  name: ci
`

func configMap(data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {" + data + "}}"
}

func registersWith(repository string) string {
	return configMap("start.sh: './config.sh --url https://github.com/acme/" + repository + " --token $TOKEN; ./run.sh'")
}

func TestCheckNamesARunnerThatOnlyItsConfigMapShows(t *testing.T) {
	config := githubConfig(t)
	files := tree{"a.yaml": scriptedPod, "s.yaml": registersWith("widgets")}
	got := files.check(t, config, "-n=ci")
	assert.Equal(t, 0, got.code)
	assert.Equal(t, []string{"ci/ci acme/widgets"}, got.runners())
	require.Equal(t, []string{"warn scope-undeclared"}, got.actions())
	assert.Contains(t, got.Findings[0].Message, "the webhook will not recognise")

	_, snippet, _ := strings.Cut(got.Findings[0].Remedy, "metadata:\n")
	files["a.yaml"] += strings.ReplaceAll(snippet, "    annotations", "  annotations")
	got = files.check(t, config, "-n=ci")
	assert.Equal(t, []string{"mutate registration-token"}, got.actions())
	assert.Equal(t, "TOKEN", got.Runners[0].TokenEnv)

	files["a.yaml"] = scriptedPod + "  annotations: {runnergate.io/ignore: scope-undeclared}"
	assert.Empty(t, files.check(t).Findings)

	got = tree{"a.yaml": scriptedPod, "s.yaml": configMap("start.sh: ./config.sh; ./run.sh")}.check(t)
	assert.Empty(t, got.Runners)
	assert.Empty(t, got.Findings)
}

func TestCheckWarnsOfAMissingScopeInAConfigMap(t *testing.T) {
	config := githubConfig(t)
	fromEnv := strings.Replace(githubRunner, "runnergate.io/scope", "a", 1) +
		"          envFrom: [{configMapRef: {name: s}}]\n"
	for _, repository := range []string{"widgets", "gone"} {
		for _, files := range []tree{
			{"a.yaml": scriptedPod, "s.yaml": registersWith(repository)},
			{"a.yaml": strings.Replace(scriptedPod, "ubuntu", "actions/actions-runner", 1), "s.yaml": registersWith(repository)},
			{"a.yaml": fromEnv, "s.yaml": configMap("REPO_URL: 'https://github.com/acme/" + repository + "'")},
		} {
			got := files.check(t, config, "-n=ci")
			assert.Equal(t, 0, got.code, "the webhook admits it")
			assert.Equal(t, repository == "gone", len(got.places("scope-missing")) == 1, got.stdout)
		}
	}
}

func TestCheckLetsAChartOutweighTheNameOfItsRelease(t *testing.T) {
	const token = "{env: [{name: GITEA_RUNNER_REGISTRATION_TOKEN}]}"
	for _, c := range []struct {
		name, chart, values string
		code                int
	}{
		{"runner", "gitlab-runner", "{}", 0},
		{"act-runner-cache", "minio", "{}", 0},
		{"renovate-runner", "renovate", "{}", 0},
		{"git", "gitea", token, 0},
		{"git", "gitea", "{extraContainers: [{image: gitea/act_runner}]}", 2},
		{"git", "gitea", "{actions: {enabled: true}}", 2},
		{"git", "app-template", token, 2},
		{"runner", "app-template", "{}", 2},
		{"runner", "home-made", "{}", 2},
		{"a", "gitea-runner", "{}", 2},
	} {
		got := checkText(helmRelease(c.name, strings.Replace(scaleSet, "gha-runner-scale-set", c.chart, 1)+
			"values: "+c.values))
		assert.Equal(t, c.code, got.code, c)
	}
}

func TestCheckSaysThatAURLFromASecretWasNotRead(t *testing.T) {
	got := tree{"a.yaml": helmRelease("a",
		scaleSet+"valuesFrom: [{kind: Secret, name: s, valuesKey: url, targetPath: githubConfigUrl}]"),
	}.check(t, githubConfig(t))
	assert.Equal(t, 0, got.code)
	assert.Empty(t, got.Findings)
	assert.Contains(t, got.stderr, "HelmRelease ci/a: its githubConfigUrl was not read, as Secret s")
}

func TestCheckWarnsOfATokenInTheValuesOfAScaleSet(t *testing.T) {
	const values = scaleSet + "values:\n    githubConfigUrl: https://github.com/acme\n"
	token := "ghp_" + strings.Repeat("a", 36)
	got := tree{
		"a.yaml": helmRelease("a", values+"    githubConfigSecret:\n      github_token: "+token),
		"b.yaml": helmRelease("b", values+"    githubConfigSecret: {github_token: '${TOKEN}'}"),
		"c.yaml": helmRelease("c", values+
			"  valuesFrom: [{kind: Secret, name: s, valuesKey: t, targetPath: githubConfigSecret.github_token}]"),
		"s.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ci}, stringData: {t: " + token + "}}",
	}.check(t)
	assert.Equal(t, []string{"ci/a a.yaml:10"}, got.places("token-literal"))
	assert.NotContains(t, got.stdout+got.stderr, token)
}
