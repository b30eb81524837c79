package main

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// runnerChart returns the files of a chart whose runner has the scope in its values, and more files.
func runnerChart(directory string, more tree) tree {
	template := strings.NewReplacer("acme/widgets", "{{ .Values.scope }}", "name: ci", "name: {{ .Release.Name }}")
	files := tree{
		directory + "/Chart.yaml": chartFile, directory + "/values.yaml": "scope: acme/default",
		directory + "/templates/ci.yaml": template.Replace(rollingRunner),
	}
	maps.Copy(files, more)
	return files
}

func helmRelease(name, spec string) string {
	return "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: " + name +
		", namespace: ci}\nspec:\n  " + spec + "\n"
}

func argoApplication(name, sources string) string {
	return "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: " + name +
		"}\nspec:\n  destination: {namespace: argo}\n  sources: [" + sources + "]\n"
}

const (
	localChart = "chart: {spec: {chart: ./charts/ci, sourceRef: {kind: GitRepository, name: flux-system}}}\n  "
	scaleSet   = "chart: {spec: {chart: gha-runner-scale-set, sourceRef: {kind: HelmRepository, name: arc}}}\n  "
	thisRepo   = "repoURL: https://git.example.com/acme/infra.git, "
	arcSource  = "repoURL: ghcr.io/actions/actions-runner-controller-charts, chart: gha-runner-scale-set, "
)

func TestCheckRendersReleasesWithTheirValues(t *testing.T) {
	for name, c := range map[string]struct {
		files tree
		want  []string
	}{
		"a chart alone": {runnerChart("charts/ci", nil), []string{"default/release-name acme/default"}},
		"HelmRelease": {runnerChart("charts/ci", tree{
			"a.yaml": helmRelease("a", localChart+"values: {scope: acme/inline}") +
				helmRelease("b", localChart+"targetNamespace: t\n  valuesFrom: [{kind: ConfigMap, name: v}]") +
				helmRelease("c", localChart+"postRenderers: [{kustomize: {patches: [{target: {kind: Deployment}, patch: "+
					`'- {op: add, path: /spec/template/metadata/annotations/runnergate.io~1scope, value: acme/post}'}]}}]`),
			"v.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: v, namespace: ci}, " +
				"data: {values.yaml: 'scope: acme/map'}}",
		}), []string{"ci/a acme/inline", "t/t-b acme/map", "ci/c acme/post"}},
		"values with a kind of their own": {runnerChart("charts/ci", tree{
			"a.yaml": helmRelease("a", localChart+"values: {apiVersion: apps/v1, kind: deployment, scope: acme/inline}"),
		}), []string{"ci/a acme/inline"}},
		"Application of a chart": {runnerChart("charts/ci", tree{
			"a.yaml": argoApplication("a", "{"+thisRepo+"path: charts/ci, helm: {valueFiles: [../../prod.yaml]}}") +
				argoApplication("b", "{"+thisRepo+"path: charts/ci, helm: {parameters: [{name: scope, value: acme/set}]}}"),
			"prod.yaml": "scope: acme/file",
		}), []string{"argo/a acme/file", "argo/b acme/set"}},
		"Application of directories": {tree{
			"a.yaml": argoApplication("a",
				"{"+thisRepo+"path: plain}, {"+thisRepo+"path: built, kustomize: {namePrefix: k-}}"),
			"plain/ci.yaml": tidyRunner, "built/ci.yaml": tidyRunner, "built/kustomization.yaml": "resources: [ci.yaml]",
		}, []string{"argo/ci acme/widgets", "argo/k-ci acme/widgets"}},
		"a chart of Applications": {tree{
			"root/Chart.yaml": chartFile, "root/templates/a.yaml": argoApplication("a", "{"+thisRepo+"path: plain}"),
			"plain/ci.yaml": tidyRunner,
		}, []string{"argo/ci acme/widgets"}},
		"ApplicationSet": {tree{
			"set.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: a}, spec: {" +
				"generators: [{git: {" + thisRepo + "directories: [{path: apps/*}]}}], template: {metadata: {name: a}, " +
				"spec: {destination: {namespace: '{{path.basename}}'}, source: {" + thisRepo + "path: '{{path}}'}}}}}",
			"apps/one/ci.yaml": tidyRunner,
			"list.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: b}, spec: {" +
				"generators: [{list: {elements: [{repo: x}]}}], template: {metadata: {name: '{{ .repo }}'}, spec: {source: {" +
				arcSource + "helm: {values: 'githubConfigUrl: https://github.com/acme/{{ .repo }}'}}}}}}",
		}, []string{"default/x acme/x", "one/ci acme/widgets"}},
		"ARC with values from another source": {tree{
			"a.yaml": argoApplication("a",
				"{"+arcSource+"helm: {valueFiles: [$v/arc/values.yaml]}}, {"+thisRepo+"ref: v}"),
			"arc/values.yaml": "{githubConfigUrl: 'https://github.com/acme', runnerScaleSetName: pool}",
		}, []string{"argo/pool acme"}},
		"ARC as a dependency": {tree{
			"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0, dependencies: [" +
				"{name: gha-runner-scale-set, alias: pool, version: 0.12.1, repository: 'oci://127.0.0.1:1/arc'}]}",
			"values.yaml": "pool: {githubConfigUrl: 'https://github.com/acme/widgets'}",
		}, []string{"default/release-name acme/widgets"}},
		"a local dependency": {runnerChart("ci", tree{
			"top/Chart.yaml": "{apiVersion: v2, name: top, version: 1.0.0, dependencies: [" +
				"{name: ci, version: 1.0.0, repository: 'file://../ci'}, {name: redis, repository: 'http://127.0.0.1:1'}]}",
			"top/values.yaml": "ci: {scope: acme/top}",
		}), []string{"default/release-name acme/top"}},
		"helmCharts": {runnerChart("charts/ci", tree{
			"kustomization.yaml": "{namespace: k, helmCharts: [{name: ci, releaseName: a, valuesInline: {scope: acme/k}}]}",
		}), []string{"k/a acme/k"}},
		"k3s": {tree{"a.yaml": "{apiVersion: helm.cattle.io/v1, kind: HelmChart, metadata: {name: a}, spec: {" +
			"chart: 'oci://ghcr.io/a/gha-runner-scale-set', set: {githubConfigUrl: 'https://github.com/acme'}}}",
		}, []string{"default/a acme"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := c.files.check(t)
			assert.Equal(t, 0, got.code, got.stderr)
			assert.ElementsMatch(t, c.want, got.runners())
		})
	}
}

func TestCheckTakesValuesForAChart(t *testing.T) {
	got := runnerChart("ci", tree{"a.yaml": "scope: acme/a", "b.yaml": "scope: acme/b"}).
		check(t, "--values", "a.yaml", "--values", "b.yaml")
	assert.Equal(t, []string{"default/release-name acme/b"}, got.runners())
	assert.Contains(t, checkText(tidyRunner, "--values", "a.yaml").stderr, "--values: the input has no chart")
}

func TestCheckJudgesAReleaseWithTheClaimBesideIt(t *testing.T) {
	for mode, want := range map[string][]string{
		"ReadWriteMany": nil, "ReadWriteOnce": {"ci/a charts/ci/templates/ci.yaml:5"},
	} {
		got := runnerChart("charts/ci", tree{
			"app/kustomization.yaml": "{namespace: ci, resources: [a.yaml, claim.yaml]}",
			"app/a.yaml":             helmRelease("a", localChart), "app/claim.yaml": claimWith(mode),
		}).check(t)
		assert.Equal(t, want, got.places("recreate-strategy"))
	}
}

func TestCheckPointsIntoTheValuesOfAScaleSet(t *testing.T) {
	got := tree{"a.yaml": helmRelease("a", scaleSet+`values:
    githubConfigUrl: https://github.com/acme/widgets
    template:
      metadata:
        annotations:
          runnergate.io/scoep: acme/widgets`)}.check(t)
	assert.Equal(t, []string{"ci/a a.yaml:12"}, got.places("invalid-annotation"))
}

func TestCheckNamesWhatItCouldNotRender(t *testing.T) {
	const remote = "chartRef: {kind: OCIRepository, name: app}\n  "
	for want, c := range map[string]struct {
		text string
		code int
	}{
		"were not rendered: 2.": {
			helmRelease("redis", remote) + helmRelease("actions-runner-controller", remote), 0,
		},
		"HelmRelease ci/forgejo-runner looks like a runner's": {helmRelease("forgejo-runner", remote), 2},
		"HelmRelease ci/a looks like a runner's": {
			helmRelease("a", remote+"values: {image: {repository: gitea/runner}}"), 2,
		},
		"its values have no githubConfigUrl": {helmRelease("a", scaleSet), 2},
		"checked only in part: the values in Secret s": {helmRelease("a", scaleSet+
			"values: {githubConfigUrl: 'https://github.com/acme'}\n  valuesFrom: [{kind: Secret, name: s}]"), 2},
		"Application default/ci-runner was not checked": {argoApplication("ci-runner", "{"+thisRepo+"path: gone}"), 2},
		"Kustomization flux-system/a was not checked":   {fluxKustomization("a", "path: ./gone/act-runner"), 2},
		"cannot work out its Applications": {"{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, " +
			"metadata: {name: a}, spec: {generators: [{scmProvider: {}}], template: {spec: {source: {" + arcSource +
			"helm: {values: 'githubConfigUrl: {{ url }}'}}}}}}", 2},
	} {
		got := tree{"a.yaml": c.text}.check(t)
		assert.Equal(t, c.code, got.code, want)
		assert.Contains(t, got.stderr, want)
	}
}

func TestCheckNeedsHelmOnlyForARunnersChart(t *testing.T) {
	t.Setenv("PATH", "")
	got := tree{"web/Chart.yaml": chartFile, "a.yaml": tidyRunner}.check(t)
	assert.Equal(t, 0, got.code)
	assert.Contains(t, got.stderr, "chart web was not rendered: helm is not on PATH")
	got = runnerChart("ci", nil).check(t)
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, "chart ci looks like a runner's and was not rendered: helm is not on PATH")
}

func TestCheckStopsAChartThatLoopsOrExplodes(t *testing.T) {
	for template, want := range map[string]string{
		`{{ $l := until 9999 }}{{ range $l }}{{ range $l }}{{ range $l }}{{ end }}{{ end }}{{ end }}`: "5s of CPU time",
		`{{ $s := "x" }}{{ range until 40 }}{{ $s = print $s $s }}{{ end }}`:                          "400 MiB of memory",
		`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`:                             "Helm or Go",
	} {
		got := tree{"a/Chart.yaml": chartFile, "a/templates/a.yaml": template, "ci.yaml": tidyRunner}.check(t)
		assert.Equal(t, 2, got.code)
		assert.Contains(t, got.stderr, "chart a was not rendered: it was stopped at the limit of "+want)
		assert.Len(t, got.Runners, 1)
	}
}

func TestCheckStopsAKustomizationThatLoopsOrExplodes(t *testing.T) {
	bomb := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\na0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for want, files := range map[string]tree{
		"cycle detected": {"a/kustomization.yaml": "resources: [../b]", "b/kustomization.yaml": "resources: [../a]"},
		"aliases expand": {"a/kustomization.yaml": "resources: [a.yaml]", "a/a.yaml": bomb},
	} {
		got := files.check(t)
		assert.Equal(t, 2, got.code)
		assert.Contains(t, got.stderr, want)
	}
}
