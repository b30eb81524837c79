package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/testbed/tools"
)

// TestMain lets check run the test binary as its kustomize worker, and find the pinned helm.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, workerCommand) {
		main()
	}
	helm, err := tools.Path("helm")
	if err == nil {
		err = os.Setenv("PATH", filepath.Dir(helm)+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// tree has the contents of files, by their paths.
type tree map[string]string

func (files tree) write(t testing.TB) (directory string) {
	t.Helper()
	directory = t.TempDir()
	for name, text := range files {
		path := filepath.Join(directory, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return directory
}

// checked is a run of check with JSON output.
type checked struct {
	outcome
	report.Report
}

func decoded(t *testing.T, got outcome) checked {
	t.Helper()
	c := checked{outcome: got}
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &c.Report), got.stderr)
	return c
}

// check runs check at the top of the tree.
func (files tree) check(t *testing.T, args ...string) checked {
	t.Helper()
	t.Chdir(files.write(t))
	return decoded(t, call(append([]string{"check", "-f", ".", "-o", "json"}, args...)...))
}

func (c checked) runners() (names []string) {
	for _, r := range c.Runners {
		names = append(names, strings.TrimSpace(r.Namespace+"/"+r.Name+" "+r.Scope))
	}
	return names
}

// places returns "namespace/name file:line" for the findings of a rule.
func (c checked) places(rule string) (places []string) {
	for _, f := range c.Findings {
		if f.Rule == rule {
			places = append(places, fmt.Sprintf("%s/%s %s:%d", f.Namespace, f.Name, f.File, f.Line))
		}
	}
	return places
}

func claimWith(mode string) string {
	return "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\nspec:\n  accessModes: [" + mode + "]\n"
}

const chartFile = "{apiVersion: v2, name: ci, version: 1.0.0}"

func TestCheckOnRepositoriesAsTheyAreCommitted(t *testing.T) {
	for input, want := range map[string]struct {
		code           int
		runner, ruleAt string
		stderr         string
	}{
		"overlay-with-configmap/prod":    {0, "gitea", "recreate-strategy overlay-with-configmap/base/worker.yaml:13", ""},
		"overlay-with-configmap":         {0, "gitea", "recreate-strategy overlay-with-configmap/base/worker.yaml:13", ""},
		"chart-directory":                {0, "gitea", "recreate-strategy chart-directory/templates/worker.yaml:13", ""},
		"helmrelease-arc-scale-set.yaml": {0, "arc-scale-set acme/widgets", "", ""},
		"helmrelease-app-template.yaml":  {2, "", "", "HelmRelease ci/builder looks like a runner's"},
		"repo-with-ansible-template":     {0, "gitea acme/widgets", "", "zones.yaml:2: broken YAML"},
		"repo-with-chart-files":          {0, "gitea acme/widgets", "", ""},
		"autoscaler-shares-state.yaml":   {0, "gitea acme/widgets", "shared-state autoscaler-shares-state.yaml:13", ""},

		"own-forgejo-image-missed.yaml": {0, "forgejo", "", ""},
		"forgejo-daemon-never-registers.yaml": {
			0, "forgejo acme/widgets", "never-registers forgejo-daemon-never-registers.yaml:18", "",
		},
		"github-image-no-command.yaml": {0, "github acme/widgets", "never-registers github-image-no-command.yaml:14", ""},

		"old-version-not-mentioned.yaml": {0, "github acme/widgets", "", "runner-version-deprecated"},
	} {
		t.Run(input, func(t *testing.T) {
			t.Chdir("testdata/check")
			got := decoded(t, call("check", "-f", input, "-o", "json"))
			assert.Equal(t, want.code, got.code, got.stderr)
			assert.Contains(t, got.stderr, want.stderr)
			var runners, findings []string
			for _, r := range got.Runners {
				runners = append(runners, strings.TrimSpace(r.Flavor+" "+r.Scope))
			}
			for _, f := range got.Findings {
				findings = append(findings, fmt.Sprintf("%s %s:%d", f.Rule, f.File, f.Line))
			}
			assert.Equal(t, want.runner, strings.Join(runners, ", "))
			if want.ruleAt != "" {
				assert.Contains(t, findings, want.ruleAt)
			}
		})
	}
}

func TestCheckKeepsRootsApart(t *testing.T) {
	const both = "resources: [runner.yaml, claim.yaml]"
	got := tree{
		"a/kustomization.yaml": both, "a/runner.yaml": rollingRunner, "a/claim.yaml": claimWith("ReadWriteOnce"),
		"b/kustomization.yaml": both, "b/runner.yaml": rollingRunner, "b/claim.yaml": claimWith("ReadWriteMany"),
		"c/kustomization.yaml": "resources: [runner.yaml]", "c/runner.yaml": rollingRunner,
		"plain/d/runner.yaml": rollingRunner, "plain/d/claim.yaml": claimWith("ReadWriteOnce"),
		"plain/e/runner.yaml": rollingRunner, "plain/e/claim.yaml": claimWith("ReadWriteMany"),
		"split/apps/runner.yaml": rollingRunner, "split/storage/claim.yaml": claimWith("ReadWriteMany"),
	}.check(t)
	assert.ElementsMatch(t, []string{
		"default/ci a/runner.yaml:5", "default/ci c/runner.yaml:5", "default/ci plain/d/runner.yaml:5",
	}, got.places("recreate-strategy"))
	got = tree{
		"prod/runner.yaml": rollingRunner, "test/runner.yaml": rollingRunner, "test/claim.yaml": claimWith("ReadWriteMany"),
	}.check(t)
	assert.Equal(t, []string{"default/ci prod/runner.yaml:5"}, got.places("recreate-strategy"))
}

func TestCheckPointsAtThePatchThatSetsAField(t *testing.T) {
	const patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: ci}\nspec:\n  template:\n    metadata:\n" +
		"      annotations:\n        runnergate.io/scope: not a scope\n"
	got := tree{
		"base/kustomization.yaml": "resources: [all.yaml]",
		"base/all.yaml":           claimWith("ReadWriteOnce") + "---\n" + rollingRunner,
		"a/kustomization.yaml":    "{namespace: a, namePrefix: x-, resources: [../base], patches: [{path: scope.yaml}]}",
		"a/scope.yaml":            patch,
		"b/kustomization.yaml": "namespace: b\nresources: [../base]\npatches:\n  - patch: |\n      " +
			strings.ReplaceAll(patch, "\n", "\n      "),
	}.check(t)
	assert.Equal(t, []string{"a/x-ci a/scope.yaml:8", "b/ci b/kustomization.yaml:12"}, got.places("invalid-annotation"))
	assert.Equal(t, []string{"a/x-ci base/all.yaml:11", "b/ci base/all.yaml:11"}, got.places("recreate-strategy"))
}

func fluxKustomization(name, spec string) string {
	return "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: " + name +
		", namespace: flux-system}\nspec: {sourceRef: {kind: GitRepository, name: flux-system}, " + spec + "}\n"
}

func TestCheckFollowsFluxKustomizations(t *testing.T) {
	got := tree{
		"clusters/home/flux-system/kustomization.yaml": "resources: [sync.yaml]",
		"clusters/home/flux-system/sync.yaml":          fluxKustomization("flux-system", "path: ./clusters/home"),
		"clusters/home/settings.yaml": "{apiVersion: v1, kind: ConfigMap, " +
			"metadata: {name: settings, namespace: flux-system}, data: {REPO: gadgets}}",
		"clusters/home/apps.yaml": fluxKustomization("a", "path: ./apps/ci, targetNamespace: a, components: [../../claim], "+
			"postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}], substitute: {MODE: ReadWriteMany}}") +
			fluxKustomization("b", "path: apps/ci, targetNamespace: b, components: [../../claim], "+
				"postBuild: {substituteStrategy: Always}, "+
				`patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/replicas, value: 2}'}]`) +
			fluxKustomization("c", `path: ./apps/plain, targetNamespace: "${TEAM}"`),
		"clusters/home/crds.yaml": strings.Replace(fluxKustomization("crds", "path: ./"),
			"name: flux-system", "name: b", 1),
		"apps/ci/kustomization.yaml": "{namespace: unused, resources: [runner.yaml]}",
		"apps/ci/runner.yaml":        strings.Replace(rollingRunner, "widgets", "${REPO:=widgets}", 1),
		"apps/plain/deep/ci.yaml":    tidyRunner,
		"claim/kustomization.yaml":   "{kind: Component, resources: [claim.yaml]}",
		"claim/claim.yaml":           claimWith(`"${MODE:=ReadWriteOnce}"`),
	}.check(t)
	assert.Equal(t, 0, got.code, got.stderr)
	assert.Equal(t, []string{"a/ci acme/gadgets", "b/ci acme/widgets", "${TEAM}/ci acme/widgets"}, got.runners())
	assert.Equal(t, []string{"b/ci apps/ci/runner.yaml:5"}, got.places("recreate-strategy"))
	assert.Equal(t, []string{"b/ci apps/ci/runner.yaml:5"}, got.places("shared-state"))
}

func TestCheckDoesNotDenyANamespaceThatIsAPlaceholder(t *testing.T) {
	directory := t.TempDir()
	config := writeFile(t, directory, "config.yaml", fmt.Sprintf(`{apiVersion: runnergate.io/v1alpha1, kind: Config,
		forges: [{name: home, type: gitea, url: "http://127.0.0.1:1", tokenFile: %q,
		grants: [{namespaces: [ci], scopes: ["acme/*"]}]}]}`, writeFile(t, directory, "token", "x")))
	for namespace, code := range map[string]int{"${TEAM}": 0, "other": 1} {
		files := tree{"kustomization.yaml": "namespace: " + namespace + "\nresources: [ci.yaml]", "ci.yaml": tidyRunner}
		assert.Equal(t, code, files.check(t, "--config", config).code, namespace)
	}
}

func TestCheckFailsOnlyOnFilesThatMatter(t *testing.T) {
	const template = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{NAME}}\nspec:\n  containers:\n    - image: "
	for want, c := range map[string]struct {
		files tree
		code  int
	}{
		"no sign of a runner: web.yaml:4": {tree{"web.yaml": template + "nginx"}, 0},
		"error: other.yaml:4":             {tree{"other.yaml": template + "gitea/act_runner"}, 2},
		"a/broken.yaml:2: broken YAML": {
			tree{"a/kustomization.yaml": "resources: [broken.yaml]", "a/broken.yaml": "a: 1\nb: c: d"}, 2,
		},
		"it needs a/gone.yaml, and it does not exist": {tree{"a/kustomization.yaml": "resources: [gone.yaml]"}, 2},
		"it is outside the repository": {
			tree{".git/HEAD": "", "a/kustomization.yaml": "configMapGenerator: [{name: a, files: [" + os.Args[0] + "]}]"}, 2,
		},
		"no sign of a runner: helmfile.yaml":  {tree{"helmfile.yaml": "releases:\n{{ range .a }}\n  - chart: redis"}, 0},
		"helmfile.yaml looks like a runner's": {tree{"helmfile.yaml": "releases:\n  - chart: a/gha-runner-scale-set"}, 2},
		"pod.yaml.j2 looks like a runner's":   {tree{"pod.yaml.j2": template + "gitea/act_runner"}, 2},
		"Rollout default/ci was not checked": {
			tree{"b.yaml": strings.Replace(tidyRunner, "apps/v1\nkind: Deployment", "argoproj.io/v1\nkind: Rollout", 1)}, 2,
		},
		"b.yaml looks like a runner's": {tree{"b.yaml": strings.Replace(tidyRunner, "kind: Deployment", "", 1)}, 2},

		"does not list it: a/old.yaml": {tree{"a/kustomization.yaml": "resources: []", "a/old.yaml": refusedRunner}, 0},
		"Passed over 1 document":       {tree{"compose.yaml": "services:\n  ci:\n    image: gitea/act_runner"}, 0},
	} {
		t.Run(want, func(t *testing.T) {
			c.files["ci.yaml"] = tidyRunner
			got := c.files.check(t)
			assert.Equal(t, c.code, got.code, got.stderr)
			assert.Contains(t, got.stderr, want)
			assert.Len(t, got.Runners, 1)
		})
	}
}

func TestCheckPrintsTheExactTokenEnv(t *testing.T) {
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: ci, annotations: {runnergate.io/scope: acme/widgets}},
  spec: {containers: [{name: work, image: example.com/ci:1, command: [sh, /s/start.sh],
    envFrom: [{secretRef: {name: join}}], volumeMounts: [{name: s, mountPath: /s}]}],
  volumes: [{name: s, configMap: {name: scripts}}]}}`
	alone := decoded(t, checkText(pod, "-o", "json"))
	require.Equal(t, 1, alone.code)
	for script, want := range map[string]string{
		`act_runner register --token "$JOIN"; act_runner daemon`:                    "work/JOIN",
		`forgejo-runner create-runner-file --secret "$JOIN"; forgejo-runner daemon`: "none",
	} {
		files := tree{
			"ci.yaml": pod, "start.sh": script,
			"kustomization.yaml": "{resources: [ci.yaml], configMapGenerator: [{name: scripts, files: [start.sh]}], " +
				"secretGenerator: [{name: join, literals: [JOIN=hunter2]}]}",
		}
		got := files.check(t)
		require.Len(t, got.Findings, 1)
		assert.Equal(t, alone.code, got.code, "the verdict is the webhook's")
		assert.Equal(t, alone.Findings[0].Action, got.Findings[0].Action)
		assert.Regexp(t, `Going by them, set:(?s:.*)runnergate.io/token-env: "`+want+`"`, got.Findings[0].Remedy)
		assert.NotContains(t, got.stdout, "hunter2")

		files["ci.yaml"] = strings.Replace(pod, "annotations: {", "annotations: {runnergate.io/token-env: "+want+", ", 1)
		assert.Empty(t, files.check(t).places("token-slot-unknown"))
	}
}

func TestCheckBuildsFilesAsPeopleSaveThem(t *testing.T) {
	text := claimWith("ReadWriteOnce") + "---\n" + rollingRunner
	for _, saved := range []string{
		strings.ReplaceAll(text, "\n", "\r"), "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
	} {
		got := tree{"kustomization.yaml": "\uFEFFresources: [a.yaml]\r\n", "a.yaml": saved}.check(t)
		assert.Equal(t, []string{"default/ci a.yaml:11"}, got.places("recreate-strategy"), got.stderr)
	}
}

func TestCheckJudgesOtherWorkloadsOnlyForTheirAnnotations(t *testing.T) {
	web := strings.Replace(refusedRunner, "gitea/act_runner", "nginx", 1)
	got := tree{"a.yaml": web, "b.yaml": strings.Replace(web, "runnergate.io", "example.com", 1)}.check(t)
	assert.Equal(t, []string{"default/ci a.yaml:9"}, got.places("invalid-annotation"))
}

func TestCheckExcludes(t *testing.T) {
	files := tree{"ci.yaml": tidyRunner, "old/apps/a.yaml": refusedRunner}
	for pattern, code := range map[string]int{
		"old": 0, "old/": 0, "./old": 0, "apps": 0, "a.yaml": 0, "old/*": 0, "**/apps/**": 0, "old/**/*.yaml": 0,
		"apps/a.yaml": 1, "ol": 1,
	} {
		assert.Equal(t, code, files.check(t, "--exclude", pattern).code, pattern)
	}
	assert.Contains(t, call("check", "-f", ".", "--exclude", "[").stderr, "is not a valid pattern")
}

func TestCheckQuotesNoSecretFromAFailedBuild(t *testing.T) {
	for _, files := range []tree{
		{"kustomization.yaml": "secretGenerator: [{name: a, literals: [hunter2]}]"},
		{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": "{apiVersion: v1, kind: Secret, stringData: {a: hunter2}}"},
		{"kustomization.yaml": "resources: ['https://me:hunter2@127.0.0.1:1/act-runner.yaml?token=hunter2']"},
		{"Chart.yaml": chartFile, "values.yaml": "{image: gitea/act_runner, a: hunter2}",
			"templates/a.yaml": "{{ fail .Values.a }}"},
	} {
		got := files.check(t)
		assert.Equal(t, 2, got.code)
		assert.NotContains(t, got.stderr, "hunter2")
	}
}
