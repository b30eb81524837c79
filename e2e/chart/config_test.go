package chart_test

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/e2e/chart"
	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/testbed/tools"
)

const forges = `
forges:
  - name: Home
    type: Forgejo
    url: https://forge.example.com
    tokenSecret: {name: forge-credential}
    caSecret: {name: forge-ca, key: root.pem}
    grants: [{namespaces: [ci], scopes: ["@instance", "*/*"]}]
  - name: github
    type: github
    url: https://github.com
    app: {id: 12345678, privateKeySecret: {name: github-app}}
    grants: [{namespaces: ["*"], scopes: [acme]}]
  - name: vaulted
    type: gitea
    url: https://gitea.example.com
    tokenFile: /vault/token
    grants: [{namespaces: [ci], scopes: [acme]}]
`

func TestEachCredentialIsMountedWhereTheConfigLooks(t *testing.T) {
	all := render(t, forges)
	mounted := map[string]string{}
	for _, mount := range podTemplate(t, all).Spec.Containers[0].VolumeMounts {
		if projected := volume(t, all, mount.Name).Projected; projected != nil {
			for _, source := range projected.Sources {
				for _, item := range source.Secret.Items {
					mounted[path.Join(mount.MountPath, item.Path)] = source.Secret.Name + "/" + item.Key
				}
			}
		}
	}

	cfg := serverConfig(t, all)
	assert.Equal(t, map[string]string{
		cfg.Forges[0].TokenFile:          "forge-credential/token",
		cfg.Forges[0].CAFile:             "forge-ca/root.pem",
		cfg.Forges[1].App.PrivateKeyFile: "github-app/private-key.pem",
	}, mounted)
	assert.Equal(t, "12345678", cfg.Forges[1].App.ID)
	assert.Equal(t, "/vault/token", cfg.Forges[2].TokenFile)
}

func TestValuesAreTakenAsPeopleTypeThem(t *testing.T) {
	clean := render(t, "mode: audit\nrules: {short-grace-period: \"off\"}\n")
	typed := render(t, "\ufeffmode: Audit \r\nrules:\r\n  short-grace-period: off\r\n")
	assert.Equal(t, clean, typed)
	assert.Equal(t, config.Off, serverConfig(t, typed).Rules["short-grace-period"])
}

func TestPreflightImageFollowsTheImage(t *testing.T) {
	pinned := "registry.example.com/runnergate@sha256:" + strings.Repeat("a", 64)
	repository, digest, _ := strings.Cut(pinned, "@")
	all := render(t, "", "--set=image.repository="+repository, "--set=image.digest="+digest)
	assert.Equal(t, pinned, podTemplate(t, all).Spec.Containers[0].Image)
	assert.Equal(t, pinned, serverConfig(t, all).PreflightImage)
	all = render(t, "preflightImage: public/runnergate:1")
	assert.Equal(t, "public/runnergate:1", serverConfig(t, all).PreflightImage)
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	const forge = "forges: [{name: home, type: gitea, url: 'https://g.example.com', " +
		"grants: [{namespaces: [ci], scopes: [a]}]"
	for values, want := range map[string]string{
		"mode: enforcing":                        "/mode",
		"replicas: 3":                            "'replicas' not allowed",
		"rules: {scope-missing: deny}":           "/rules/scope-missing",
		"watch: {repairs: [everything]}":         "/watch/repairs/0",
		"hostNetwork: true":                      "ports.webhook",
		"tls: {secretName: mine}":                "secretName and caBundle go together",
		"tls: {secretName: a, caBundle: LS0tLS}": "must be PEM",
		forge + "}]":                             `"home" needs exactly one of tokenSecret`,
		forge + ", token: abc}]":                 "'token' not allowed",
		forge + ", tokenFile: /t, caFile: /c, caSecret: {name: c}}]": "both caSecret and caFile",
	} {
		_, err := chart.Render(values)
		assert.ErrorContains(t, err, want, values)
	}
}

func TestAConfigChangeRollsThePodsUnderHelm(t *testing.T) {
	before := podTemplate(t, render(t, ""))
	assert.Equal(t, before, podTemplate(t, render(t, "replicaCount: 3")))
	assert.NotEqual(t, before, podTemplate(t, render(t, "rules: {scope-missing: warn}")))
}

func TestAConfigChangeRollsThePodsUnderKustomize(t *testing.T) {
	dir := t.TempDir()
	base := filepath.Join(dir, "base")
	require.NoError(t, os.CopyFS(base, os.DirFS(filepath.Join(tools.Root(), "manifests"))))
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/overlay")))

	shipped, overlaid := split(t, run(t, "kubectl", "kustomize", base)), split(t, run(t, "kubectl", "kustomize", dir))
	assert.Equal(t, serverConfig(t, render(t, "")), serverConfig(t, shipped))
	assert.NotContains(t, shipped, "ConfigMap/runnergate", "an unused copy would mislead")
	assert.Equal(t, config.Audit, serverConfig(t, overlaid).Mode)
	assert.NotEqual(t, podTemplate(t, shipped), podTemplate(t, overlaid))
}
