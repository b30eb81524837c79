package adopt

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// The whole command is tested against a real cluster and Gitea in e2e/adopt_test.go and e2e/node/adopt_test.go.

func TestDiscoverFindsTheForgesType(t *testing.T) {
	forgejo, err := forgetest.NewForgejo(forgetest.Options{})
	require.NoError(t, err)
	defer forgejo.Close()
	github, err := forgetest.NewGitHub(forgetest.Options{})
	require.NoError(t, err)
	defer github.Close()
	for want, server := range map[scope.ForgeType]struct{ url, token string }{
		scope.Forgejo: {forgejo.URL, forgejo.Token},
		scope.GitHub:  {github.URL, github.Token},
	} {
		file := filepath.Join(t.TempDir(), "token")
		require.NoError(t, os.WriteFile(file, []byte(server.token), 0o600))
		cfg, err := Discover(t.Context(), " "+server.url+"/", file)
		require.NoError(t, err)
		assert.Equal(t, want, cfg.Forges[0].Type)
		assert.Equal(t, server.url, cfg.Forges[0].URL)
	}
}

func TestABadTokenFileIsNamedByItsFlag(t *testing.T) {
	_, err := Discover(t.Context(), "http://127.0.0.1:1", os.DevNull)
	assert.EqualError(t, err, "--token-file: the file is empty")
}

func workloadOf(t *testing.T, manifest string, configMap map[string]string) *workload {
	t.Helper()
	text, err := yaml.YAMLToJSON([]byte(manifest))
	require.NoError(t, err)
	var o object.Object
	require.NoError(t, json.Unmarshal(text, &o))
	files := &namespaceFiles{configMap: func(string) *corev1.ConfigMap { return &corev1.ConfigMap{Data: configMap} }}
	return &workload{
		Subject: &facts.Subject{Workload: runner.Read(&o)}, detailed: runner.ReadWith(&o, files), files: files,
		patch: patch{annotations: map[string]string{object.ScopeAnnotation: "acme"}},
	}
}

func TestThePatchReachesThePodTemplateOfEveryKind(t *testing.T) {
	const pod, annotated = `{spec: {containers: [{name: r, image: gitea/act_runner}]}}`,
		`{metadata: {annotations: {runnergate.io/scope: acme}}}`
	for head, spec := range map[string]func(template string) string{
		"apiVersion: apps/v1, kind: DaemonSet": func(t string) string { return "{template: " + t + "}" },
		"apiVersion: keda.sh/v1alpha1, kind: ScaledJob": func(t string) string {
			return "{jobTargetRef: {template: " + t +
				"}}"
		},
		"apiVersion: batch/v1, kind: CronJob": func(t string) string {
			return "{jobTemplate: {spec: {template: " + t + "}}}"
		},
	} {
		document := func(template string) string {
			return "{" + head + ", metadata: {name: r}, spec: " + spec(template) + "}"
		}
		w := workloadOf(t, document(pod), nil)
		text, err := w.patchYAML()
		require.NoError(t, err)
		assert.YAMLEq(t, document(annotated), string(text))
		assert.True(t, w.patched().DeclaresScope(), head)
		assert.False(t, runner.Read(w.Object).DeclaresScope(), "the live %s is judged as it is", head)
	}
}

func TestTheStateFileIsNamedWhereTheConfigFilePutsIt(t *testing.T) {
	const manifest = `{apiVersion: v1, kind: Pod, spec: {
		containers: [{name: r, image: gitea/act_runner, env: [{name: CONFIG_FILE, value: /c/config.yaml}],
			volumeMounts: [{name: data, mountPath: /data}, {name: config, mountPath: /c}]}],
		volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: config, configMap: {name: config}}]}}`
	for config, want := range map[string]string{
		"runner:\n  capacity: 2\n":               "/data/.runner",
		"runner:\r\n  file: .runner\r\n":         "/data/.runner",
		"runner:\n  file: '/data/.runner'\n":     "/data/.runner",
		"runner:\n  file: /data/state/.runner\n": "/data/state/.runner",
		"runner:\n  file: .runner-0\n":           "/data/.runner-0",
		"runner: {file: .runner-0}\n":            "/data/.runner-0",
		"":                                       "", // the ConfigMap lacks the file
	} {
		w := workloadOf(t, manifest, map[string]string{"config.yaml": config})
		w.planStateFile(true)
		assert.NotContains(t, w.patch.annotations, object.StateFileAnnotation, "its pods may not be able to pull the image")
		w.planStateFile(false)
		assert.Equal(t, want, w.patch.annotations[object.StateFileAnnotation], config)
	}
}

func TestNoConfigFileIsAddedWhereItWouldSwitchSettingsOff(t *testing.T) {
	for env, patched := range map[string]bool{"GITEA_RUNNER_LABELS": true, "GITEA_RUNNER_CAPACITY": false} {
		w := workloadOf(t, `{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {
			containers: [{name: r, image: gitea/act_runner, env: [{name: `+env+`, value: "4"}]}]}}}}`, nil)
		w.planFinish()
		assert.Equal(t, patched, w.patch.finish != nil, env)
	}
}

func TestAStatefulSetMayKeepItsIdentityOnAnyOfItsClaims(t *testing.T) {
	for mount, keeps := range map[string]bool{"own": true, "host": true, "scratch": false, "settings": false} {
		w := workloadOf(t, `{apiVersion: apps/v1, kind: StatefulSet, spec: {
			volumeClaimTemplates: [{metadata: {name: own}}], template: {spec: {
			containers: [{name: r, image: forgejo/runner, command: [/start], volumeMounts: [{name: `+mount+`, mountPath: /r}]}],
			volumes: [{name: host, hostPath: {}}, {name: scratch, emptyDir: {}}, {name: settings, downwardAPI: {}}]}}}}`, nil)
		assert.Equal(t, keeps, w.MayKeepIdentity(), mount)
	}
}
