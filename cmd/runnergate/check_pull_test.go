package main

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// runTool runs helm or kubectl with no cluster and none of the user's settings.
func runTool(t testing.TB, home, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + home, "KUBECONFIG=" + os.DevNull}, &stderr
	output, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return string(output)
}

func fluxSource(kind, spec string) string {
	return "---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: " + kind +
		", metadata: {name: charts, namespace: ci}, spec: {" + spec + "}}\n"
}

const chartInRepository = "chart: {spec: {chart: ci, version: 1.0.0, " +
	"sourceRef: {kind: HelmRepository, name: charts}}}\n  "

func TestCheckDialsNothingAndRunsNoPluginWithoutPull(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	marker := filepath.Join(t.TempDir(), "ran")
	plugin := writeFile(t, t.TempDir(), "plugin", "#!/bin/sh\ntouch "+marker)
	require.NoError(t, os.Chmod(plugin, 0o700))
	url := `"` + server.URL + `/acme/infra.git//a"`
	for _, kustomization := range []string{
		"bases: [" + url + "]", "components: [" + url + "]", "patches: [{path: " + url + "}]",
		"configMapGenerator: [{name: a, files: [" + url + "]}]", "crds: [" + url + "]", "openapi: {path: " + url + "}",
		"transformers: [patch.yaml]", "transformers: [exec.yaml]", "generators: [exec.yaml]",
		"helmCharts: [{name: act-runner, repo: " + url + "}]",
	} {
		got := tree{
			"kustomization.yaml": "resources: [ci.yaml]\n" + kustomization, "ci.yaml": tidyRunner,
			"patch.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: " + url + "}",
			"exec.yaml": "{apiVersion: example.com/v1, kind: A, metadata: {name: a, annotations: " +
				"{config.kubernetes.io/function: 'exec: {path: " + plugin + "}'}}}",
		}.check(t)
		assert.Equal(t, 2, got.code, kustomization)
		assert.Regexp(t, "--pull|runs no plugin", got.stderr, kustomization)
	}
	got := runnerChart("ci", tree{
		"ci/values.schema.json": `{"$ref": ` + url + `}`,
		"a.yaml":                fluxSource("HelmRepository", "url: "+url) + helmRelease("web", chartInRepository),
		"b/kustomization.yaml":  "resources: [" + url + "]",
	}).check(t)
	assert.Equal(t, 0, got.code, got.stderr)
	assert.Len(t, got.Runners, 1)
	assert.Contains(t, got.stderr, server.URL+"/acme/infra.git//a was left out")
	assert.Zero(t, requests.Load())
	assert.NoFileExists(t, marker)
}

func TestCheckNamesTheRemoteBaseThatAFailedBuildLacked(t *testing.T) {
	got := tree{
		"kustomization.yaml": "{resources: [ci.yaml, keda]}", "ci.yaml": tidyRunner,
		"keda/kustomization.yaml": "{resources: ['http://127.0.0.1:1/keda.yaml'], patches: [{path: patch.yaml}]}",
		"keda/patch.yaml":         "{apiVersion: apps/v1, kind: Deployment, metadata: {name: keda}}",
	}.check(t)
	assert.Equal(t, 2, got.code)
	assert.Regexp(t, "error: kustomization.yaml was not built: .*keda.yaml was left out: a download needs --pull",
		got.stderr)
}

// publishChart puts the chart in Gitea's Helm repository and in its OCI registry.
func publishChart(t *testing.T, gitea *giteaserver.Server) {
	t.Helper()
	home, host := runnerChart("ci", nil).write(t), strings.TrimPrefix(gitea.URL, "http://")
	archive := filepath.Join(home, "ci-1.0.0.tgz")
	runTool(t, home, "helm", "package", filepath.Join(home, "ci"), "--destination", home)
	runTool(t, home, "helm", "push", archive, "oci://"+host+"/root", "--plain-http",
		"--username", giteaserver.Admin, "--password", giteaserver.Password)
	content, err := os.ReadFile(archive)
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost,
		gitea.URL+"/api/packages/root/helm/api/charts", bytes.NewReader(content))
	require.NoError(t, err)
	request.SetBasicAuth(giteaserver.Admin, giteaserver.Password)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusCreated, response.StatusCode)
}

func publishBase(t *testing.T, gitea *giteaserver.Server) {
	t.Helper()
	_, _, err := gitea.API().CreateRepo(sdk.CreateRepoOption{Name: "bases", AutoInit: true, DefaultBranch: "main"})
	require.NoError(t, err)
	for name, text := range (tree{"ci/kustomization.yaml": "resources: [ci.yaml]", "ci/ci.yaml": rollingRunner}) {
		options := sdk.CreateFileOptions{Content: base64.StdEncoding.EncodeToString([]byte(text))}
		_, _, err = gitea.API().CreateFile(giteaserver.Admin, "bases", name, options)
		require.NoError(t, err)
	}
}

func TestCheckPullsFromGitea(t *testing.T) {
	gitea, err := giteaserver.Start(giteaserver.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gitea.Close()) })
	publishChart(t, gitea)
	publishBase(t, gitea)
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	repository, registry := gitea.URL+"/api/packages/root/helm", strings.TrimPrefix(gitea.URL, "http://")+"/root"
	charts := tree{
		"http.yaml": fluxSource("HelmRepository", "url: '"+repository+"'") +
			helmRelease("runner", chartInRepository+"values: {scope: acme/http}"),
		"oci.yaml": fluxSource("OCIRepository", "url: 'oci://"+registry+"/ci', ref: {tag: 1.0.0}") +
			helmRelease("builder", "chartRef: {kind: OCIRepository, name: charts}\n  values: {scope: acme/oci}"),
		"argo.yaml": argoApplication("a", "{repoURL: '"+registry+"', chart: ci, targetRevision: 1.0.0}"),
		"top/Chart.yaml": "{apiVersion: v2, name: top, version: 1.0.0, " +
			"dependencies: [{name: ci, version: 1.0.0, repository: '" + repository + "'}]}",
	}
	want := []string{
		"ci/runner acme/http", "ci/builder acme/oci", "argo/a acme/default", "default/release-name acme/default",
	}
	got := charts.check(t, "--pull")
	assert.Equal(t, 0, got.code, got.stderr)
	assert.ElementsMatch(t, want, got.runners())
	assert.Contains(t, got.places("recreate-strategy"), "ci/runner http.yaml:4")
	assert.NoDirExists(t, "top/charts")

	got = tree{
		"git/kustomization.yaml":  "{namespace: git, resources: ['" + gitea.URL + "/root/bases.git//ci?ref=main']}",
		"file/kustomization.yaml": "{namespace: file, resources: ['" + gitea.URL + "/root/bases/raw/main/ci/ci.yaml']}",
	}.check(t, "--pull")
	assert.Equal(t, 0, got.code, got.stderr)
	assert.Equal(t, []string{"file/ci file/kustomization.yaml:1", "git/ci git/kustomization.yaml:1"},
		got.places("recreate-strategy"))

	gitea.Stop()
	assert.ElementsMatch(t, want, charts.check(t, "--pull").runners(), "exact versions are cached")
	assert.Equal(t, 2, charts.check(t).code, "the cache changes no result without --pull")
	charts["http.yaml"] = strings.Replace(charts["http.yaml"], "1.0.0", "1.x", 1)
	assert.Contains(t, charts.check(t, "--pull").stderr, "helm pull failed (connection refused)")
}
