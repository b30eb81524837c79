package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/facts"
)

func TestScopesAreResolvedAndJudged(t *testing.T) {
	const home = "home:acme/widgets"
	for name, c := range map[string]struct{ annotations, container, want, asked string }{
		"well-formed":       {widgets, giteaContainer, "", home},
		"as people type it": {`runnergate.io/scope: " Acme/Widgets.git/ "`, giteaContainer, "", home},
		"a URL under a subpath": {`runnergate.io/scope: "https://Forge.example.com/git/acme/widgets"`, giteaContainer, "",
			home},
		"an alias": {widgets, giteaAt("http://gitea.gitea.svc.cluster.local:3000/"), "", home},
		"missing":  {gone, giteaContainer, "deny scope-missing", "home:acme/gone"},
		"forge down": {`runnergate.io/scope: acme/down`, giteaContainer, "warn scope-unverified",
			"home:acme/down"},
		"renamed": {`runnergate.io/scope: acme/renamed`, giteaContainer, "warn scope-renamed",
			"home:acme/renamed"},
		"archived": {`runnergate.io/scope: acme/archived`, giteaContainer, "warn scope-inactive",
			"home:acme/archived"},
		"Actions off": {`runnergate.io/scope: acme/idle`, giteaContainer, "warn scope-inactive", "home:acme/idle"},
		"moved out of grants": {`runnergate.io/scope: acme/sold`, giteaContainer, "deny scope-not-granted",
			"home:acme/sold"},
		"not granted":         {`runnergate.io/scope: other/gone`, giteaContainer, "deny scope-not-granted", ""},
		"owner is not a repo": {`runnergate.io/scope: both`, giteaContainer, "deny scope-not-granted", ""},
		"instance":            {`runnergate.io/scope: "@instance"`, giteaContainer, "deny scope-not-granted", ""},

		"unknown address": {widgets, giteaAt("https://elsewhere.example.com"), "deny forge-unknown", ""},
		"unknown address, vouched": {widgets + `, runnergate.io/forge: Home`, giteaAt("https://elsewhere.example.com"),
			"", home},
		"unknown forge name": {widgets + `, runnergate.io/forge: nope`, giteaContainer, "deny forge-unknown", ""},
		"scope on an unknown forge": {`runnergate.io/scope: "https://elsewhere.example.com/a/b/c"`, giteaContainer,
			"deny forge-unknown", ""},
		"two forges grant it": {`runnergate.io/scope: both/x`, giteaContainer, "deny forge-unknown", ""},
		"the URL picks one of two": {`runnergate.io/scope: both/x`, giteaAt("https://work.example.com"), "",
			"work:both/x"},
		"name and address disagree": {widgets + `, runnergate.io/forge: home`, giteaAt("https://work.example.com"),
			"deny scope-mismatch", ""},
		"annotation and URL disagree": {widgets, githubFor("https://github.com/acme/other"), "deny scope-mismatch",
			"hub:acme/widgets"},

		"read from the manifest":      {``, githubFor("https://github.com/acme/gone"), "deny scope-missing", "hub:acme/gone"},
		"one server, two credentials": {``, githubFor("https://www.github.com/second/x"), "", "hub-two:second/x"},
		"manifest, not granted":       {``, githubFor("https://github.com/other/gone"), "warn scope-unverified", ""},
		"manifest, unknown forge":     {``, githubFor("https://ghe.example.com/acme/gone"), "warn scope-unverified", ""},
		"manifest, moved away": {``, githubFor("https://github.com/acme/sold"), "warn scope-unverified",
			"hub:acme/sold"},
		"manifest, fragment":         {``, githubFor("https://github.com/acme/gone#x"), "warn scope-unverified", ""},
		"manifest, dots":             {``, githubFor("https://github.com/acme/.."), "warn scope-unverified", ""},
		"manifest, a slash too many": {``, githubFor("https://github.com/acme/gone/x"), "warn scope-unverified", ""},
		"no scope at all":            {``, giteaContainer, "warn scope-undeclared", ""},

		"misspelt key": {`runnergate.io/scop: acme/widgets`, `{name: web, image: nginx}`, "deny invalid-annotation",
			""},
		"misspelt domain": {`runnergate.com/scope: acme/widgets`, `{name: web, image: nginx}`, "deny invalid-annotation",
			""},
		"empty scope": {`runnergate.io/scope: ""`, giteaContainer, "deny invalid-annotation", ""},
		"bad scope":   {`runnergate.io/scope: "acme/w?x"`, giteaContainer, "deny invalid-annotation", ""},
		"misspelt variable": {widgets + `, runnergate.io/token-env: runner/JOIN_TOKN`,
			`{name: runner, image: gitea/act_runner, env: [{name: JOIN_TOKEN}]}`, "warn invalid-annotation", home},
		"a new variable": {widgets + `, runnergate.io/token-env: runner/JOIN_TOKEN`,
			`{name: runner, image: gitea/act_runner, env: [{name: CACHE_SECRET}]}`, "", home},
		"no such container": {widgets + `, runnergate.io/token-env: other/TOKEN`, giteaContainer,
			"deny invalid-annotation", home},
		"state off a volume": {widgets + `, runnergate.io/state-file: /data/.runner`, giteaContainer,
			"deny invalid-annotation", home},
		"no slot": {widgets,
			`{name: c, image: ours, env: [{name: GITEA_INSTANCE_URL, value: "https://forge.example.com/git"}]}`,
			"deny token-slot-unknown", home},
		"no slot wanted": {widgets + `, runnergate.io/token-env: " None", runnergate.io/forge: home`,
			`{name: c, image: ours}`, "", home},
		"not a runner": {`other.io/scope: x`, `{name: web, image: nginx}`, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			verdict := w.Admit(t.Context(), create(t, deployment(c.annotations, c.container, "")))
			assert.Equal(t, c.want, outcome(verdict))
			assert.Equal(t, c.asked, strings.Join(w.asked, " "))
			assert.NotContains(t, fmt.Sprint(verdict.Findings()), "secret-buyer")
		})
	}
}

func TestAnAnnotationOnTheWorkloadMustBeOnItsTemplateToo(t *testing.T) {
	onWorkload := func(templateAnnotations string) string {
		manifest := strings.Replace(deployment(templateAnnotations, giteaContainer, ""), "{name: runner}",
			"{name: runner, annotations: {"+widgets+"}}", 1)
		return outcome(newWorld(t, "").Admit(t.Context(), create(t, manifest)))
	}
	assert.Equal(t, "deny invalid-annotation", onWorkload(""))
	assert.Empty(t, onWorkload(widgets))
	assert.Equal(t, "warn invalid-annotation", onWorkload("runnergate.io/scope: acme/gadgets"))
}

func TestAPasswordInAScopeURLIsNeverShown(t *testing.T) {
	for _, url := range []string{"https://me:hunter2@elsewhere.example.com/a/b",
		"https://me:hunter2@github.com/acme/gone", "https://me:hunter2@%zz"} {
		verdict := newWorld(t, "").Admit(t.Context(), create(t, deployment(`runnergate.io/scope: "`+url+`"`, githubFor(url),
			"")))
		require.NotEmpty(t, verdict.Findings())
		assert.NotContains(t, fmt.Sprint(verdict.Findings()), "hunter2")
	}
}

func TestWithNoForgesOnlyADeclaredScopeIsAProblem(t *testing.T) {
	w := newWorld(t, "")
	w.Config.Directory = nil
	assert.Empty(t, outcome(w.Admit(t.Context(), create(t, deployment("", giteaContainer, "")))))
	assert.Empty(t, outcome(w.Admit(t.Context(), create(t, deployment("", githubFor("https://github.com/acme/gone"),
		"")))))
	assert.Equal(t, "deny forge-unknown",
		outcome(w.Admit(t.Context(), create(t, deployment(widgets, giteaContainer, "")))))
}

func TestARunnerVersionIsJudgedByGitHubsDates(t *testing.T) {
	for version, want := range map[string]string{"2.300.0": "GitHub stopped", "2.310.0": "GitHub stops", "2.320.0": "",
		"2.999.0": "", "latest": ""} {
		verdict := newWorld(t, "").Admit(t.Context(),
			create(t, `{apiVersion: actions.github.com/v1alpha1, kind: AutoscalingRunnerSet,
			spec: {githubConfigUrl: "https://github.com/acme", template: {spec: {containers: [{name: runner, image: `+
				`"ghcr.io/actions/actions-runner:`+version+`", command: [/home/runner/run.sh]}]}}}}`))
		if want == "" {
			assert.Empty(t, verdict.Findings(), version)
		} else if assert.Equal(t, "warn runner-version-deprecated", outcome(verdict), version) {
			assert.Contains(t, verdict.Findings()[0].Message, want)
		}
	}
}

func TestALastingRefusalOfTheDatesIsNotUnknown(t *testing.T) {
	for version, want := range map[string]facts.Kinds{"2.403.0": 0, "2.404.0": 0, "2.429.0": facts.Versions,
		"2.999.0": facts.Versions} {
		container := strings.Replace(githubFor("https://github.com/acme/widgets"), "github-runner",
			"github-runner:"+version, 1)
		subject := newWorld(t, "").Admit(t.Context(), create(t, deployment("", container, ""))).Subject
		unknown, _ := subject.Unknown(^facts.Kinds(0))
		assert.Equal(t, want, unknown, version)
	}
}

func TestAnnotationsOnAJobTemplateAreChecked(t *testing.T) {
	for _, c := range []struct{ onJob, onPod, field string }{
		{widgets, "", "[runnergate.io/scope]"},
		{"runnergate.io/scoep: acme/widgets", widgets, "[runnergate.io/scoep]"},
		{widgets, widgets, ""},
	} {
		verdict := newWorld(t, "").Admit(t.Context(),
			create(t, `{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {metadata: {annotations: {`+c.onJob+`}},
			spec: {template: {metadata: {annotations: {`+c.onPod+`}}, spec: {containers: [`+giteaContainer+`]}}}}}}`))
		if c.field == "" {
			assert.Empty(t, verdict.Findings())
		} else if assert.Equal(t, "deny invalid-annotation", outcome(verdict), c.onJob) {
			assert.Equal(t, "spec.jobTemplate.metadata.annotations"+c.field, verdict.Findings()[0].Field)
		}
	}
}

func TestTwoRunnersInOnePodMustSayWhichGetsTheToken(t *testing.T) {
	const two = giteaContainer + ", {name: second, image: gitea/act_runner}"
	w := newWorld(t, "")
	verdict := w.Admit(t.Context(), create(t, deployment(widgets, two, "")))
	require.Equal(t, "deny token-slot-unknown", outcome(verdict))
	assert.Contains(t, verdict.Findings()[0].Message,
		`"runner/GITEA_RUNNER_REGISTRATION_TOKEN" and "second/GITEA_RUNNER_REGISTRATION_TOKEN"`)
	assert.Empty(t, outcome(w.Admit(t.Context(),
		create(t, deployment(widgets+", runnergate.io/token-env: second/GITEA_RUNNER_REGISTRATION_TOKEN", two, "")))))
}
