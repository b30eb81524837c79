package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/e2e/chart"
	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/controlplane"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// adoption is one namespace of runners without annotations, and a directory for adopt's files.
type adoption struct {
	space
	out string
}

func (s stack) adoption(t *testing.T) adoption {
	return adoption{s.namespace(t, "legacy", unlabelled), filepath.Join(t.TempDir(), "it's out")}
}

func (a adoption) adopt(code int, flags ...string) controlplane.Result {
	a.t.Helper()
	result := a.Run(a.t.Context(), "", a.Binary, append([]string{"adopt", "-n", a.name, "--out", a.out}, flags...)...)
	require.Equal(a.t, code, result.ExitCode, result.Stdout+result.Stderr)
	return result
}

func (a adoption) withCredential(token string) []string {
	file, err := a.WriteFile(a.name+".token", "\ufeff"+token+"\r\n")
	require.NoError(a.t, err)
	return []string{"--forge-url", a.Gitea.URL + "/", "--token-file", file}
}

func (a adoption) patchFile(name string) string {
	return filepath.Join(a.out, "patches", a.name+".deployment."+name+".yaml")
}

func (a adoption) read(file string) string {
	a.t.Helper()
	content, err := os.ReadFile(file)
	require.NoError(a.t, err)
	return string(content)
}

// working starts a runner that has its scope's token in a Secret of its own name, and is online under a name.
func (a adoption) working(p template, scope, name string) {
	a.t.Helper()
	token, err := a.Gitea.RegistrationToken(scope)
	require.NoError(a.t, err)
	a.createAll(p.deployment(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: p.meta().Name}, StringData: map[string]string{"token": token},
	})
	a.register(scope, name)
	a.run(a.pod(p.meta().Name), name)
}

func ownTokenRunner(name, url string) template {
	p := giteaRunner(name, "").withEnv(corev1.EnvVar{Name: "GITEA_INSTANCE_URL", Value: url}, corev1.EnvVar{
		Name: "GITEA_RUNNER_REGISTRATION_TOKEN", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: name}, Key: "token",
		}},
	})
	p.Annotations, p.Spec.TerminationGracePeriodSeconds = nil, nil
	return p
}

func TestAdopt(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{Configure: (*sandbox.Sandbox).AddKubelet})
	for name, test := range map[string]func(*testing.T, adoption){
		"values and patches":              adoptWritesValuesAndPatches,
		"a shared name":                   adoptSettlesASharedNameByToken,
		"a token of another scope":        adoptDoubtsANameThatTheTokenContradicts,
		"a runner of another forge":       adoptAddsNoUnprovenAlias,
		"a credential that cannot mint":   adoptNamesTheMissingRight,
		"an ungranted scope":              adoptNamesTheMissingGrant,
		"a script that may ignore a stop": adoptLeavesAScriptsGracePeriod,
	} {
		t.Run(name, func(t *testing.T) { test(t, s.adoption(t)) })
	}
	t.Run("the installed configuration", func(t *testing.T) { adoptAndScanUseTheInstall(t, s.adoption(t)) })
}

func adoptWritesValuesAndPatches(t *testing.T, a adoption) {
	repository := a.repository(t)
	a.createAll(claim("data"))
	a.working(ownTokenRunner("first", "http://gitea-http.gitea.svc:3000").mounting("data"), repository, a.name+"-first")
	a.working(ownTokenRunner("second", a.Gitea.URL), "acme", a.name+"-second")
	require.NoError(t, a.kubectl("label", "deployment/second", "helm.toolkit.fluxcd.io/name=runners").Err)

	result := a.adopt(0, a.withCredential(a.Gitea.Token)...)
	assert.True(t, strings.HasSuffix(result.Stdout, "\nSafe to enforce once these values are installed.\n"), result.Stdout)
	assert.Contains(t, result.Stdout, `"gitea-http.gitea.svc:3000" needs to be an alias`)
	assert.NotContains(t, result.Stdout, "mode=audit", "runnergate is installed, and may be enforcing")
	assert.Contains(t, result.Stdout, "managed by Flux HelmRelease runners")
	assert.Equal(t, "1", a.get("deployment/first", ".metadata.generation"))

	values := a.read(filepath.Join(a.out, "values.yaml"))
	rendered, err := chart.Render(values)
	require.NoError(t, err)
	assert.Contains(t, rendered, "http://gitea-http.gitea.svc:3000")
	assert.YAMLEq(t, fmt.Sprintf(`{mode: enforce, watch: {interval: 1m, repairs: []}, forges: [{name: gitea, type: gitea,
		url: %q, aliases: ["http://gitea-http.gitea.svc:3000"], tokenSecret: {name: forge-gitea, key: token},
		grants: [{namespaces: [%s], scopes: [acme, %s]}]}]}`, a.Gitea.URL, a.name, repository), values)
	assert.NotContains(t, result.Stdout+values+a.read(a.patchFile("first")), a.Gitea.Token)

	// Flux's post-renderer is kustomize, with a target.
	base := t.TempDir()
	for name, content := range map[string]string{
		"runner.yaml": a.kubectl("get", "deployment/first", "-o=yaml").Stdout, "patch.yaml": a.read(a.patchFile("first")),
		"kustomization.yaml": "{resources: [runner.yaml], patches: [{path: patch.yaml, target: {name: first}}]}",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(base, name), []byte(content), 0o600))
	}
	built := a.kubectl("kustomize", base)
	require.NoError(t, built.Err)
	patched := a.kubectl("patch", "deployment/first", "--patch-file", a.patchFile("first"), "-o=yaml")
	require.NoError(t, patched.Err)
	for _, manifest := range []string{built.Stdout, patched.Stdout} {
		for _, want := range []string{
			"runnergate.io/scope: " + repository, "runnergate.io/state-file: /data/.runner", "type: Recreate",
			"shutdown_timeout: 59m", "terminationGracePeriodSeconds: 3600", "name: GITEA_INSTANCE_URL", "claimName: data",
		} {
			assert.Contains(t, manifest, want)
		}
		assert.NotContains(t, manifest, "rollingUpdate")
	}

	require.NoError(t, os.WriteFile(a.patchFile("second"), []byte("# edited"), 0o600))
	a.adopt(0, a.withCredential(a.Gitea.Token)...)
	assert.Equal(t, "# edited", a.read(a.patchFile("second")))
	assert.Contains(t, a.read(a.patchFile("second")+".new"), "runnergate.io/scope: acme\n")
}

func adoptSettlesASharedNameByToken(t *testing.T, a adoption) {
	scopes := map[string]string{"first": a.repository(t), "second": a.repository(t), "third": a.repository(t)}
	for name, scope := range scopes {
		a.working(ownTokenRunner(name, a.Gitea.URL), scope, a.name)
	}
	require.NoError(t, a.kubectl("delete", "secret", "third").Err)

	result := a.adopt(0, a.withCredential(a.Gitea.Token)...)
	for _, name := range []string{"first", "second"} {
		assert.Contains(t, a.read(a.patchFile(name)), "runnergate.io/scope: "+scopes[name])
	}
	assert.NoFileExists(t, a.patchFile("third"))
	assert.Contains(t, result.Stdout, "scope not found: several runners have its name")
	assert.Contains(t, result.Stdout, "No scope was found for 1 runner,")
}

func adoptDoubtsANameThatTheTokenContradicts(t *testing.T, a adoption) {
	repository := a.repository(t)
	a.working(ownTokenRunner("fixed", a.Gitea.URL), repository, "fixed-1")
	a.working(ownTokenRunner("generated", a.Gitea.URL), repository, "generated-5d8f7c9b4-x7k2p")
	for _, name := range []string{"fixed", "generated"} {
		require.NoError(t, a.kubectl("patch", "secret", name, "-p", `{"stringData": {"token": "another"}}`).Err)
	}

	result := a.adopt(0, a.withCredential(a.Gitea.Token)...)
	assert.NoFileExists(t, a.patchFile("fixed"))
	assert.Regexp(t, "scope not found: .*"+repository+".* its token is not that scope's", result.Stdout)
	assert.Contains(t, a.read(a.patchFile("generated")), "runnergate.io/scope: "+repository, "its token was reset")
}

func adoptAddsNoUnprovenAlias(t *testing.T, a adoption) {
	a.working(ownTokenRunner("ours", "https://git.example.com"), a.repository(t), a.name+"-ours")
	a.createAll(ownTokenRunner("theirs", "https://codeberg.example.org").deployment())
	a.register(a.repository(t), a.name+"-theirs") // a namesake, which runs somewhere else
	a.run(a.pod("theirs"), a.name+"-theirs")

	result := a.adopt(0, a.withCredential(a.Gitea.Token)...)
	assert.Contains(t, result.Stdout, `scope not found: nothing proves that "codeberg.example.org" is forge gitea`)
	values := a.read(filepath.Join(a.out, "values.yaml"))
	assert.Contains(t, values, "git.example.com")
	assert.NotContains(t, values, "codeberg")
	assert.NoFileExists(t, a.patchFile("theirs"))
}

func adoptNamesTheMissingRight(t *testing.T, a adoption) {
	repository := a.repository(t)
	a.working(ownTokenRunner("runner", a.Gitea.URL), repository, a.name)
	readOnly, err := a.Gitea.CreateToken(giteaserver.Admin,
		"read:admin", "read:repository", "read:organization", "read:user")
	require.NoError(t, err)
	useless, err := a.Gitea.CreateToken(giteaserver.Admin, "read:issue")
	require.NoError(t, err)

	result := a.adopt(1, a.withCredential(readOnly)...)
	assert.Contains(t, result.Stdout, "blocker: Forge gitea: no token for repository "+repository)
	assert.Contains(t, result.Stdout, "The credential needs write:repository")
	assert.NotContains(t, result.Stdout, "Safe to enforce")
	assert.Contains(t, a.adopt(1, a.withCredential(useless)...).Stdout, "The credential needs")
	assert.Contains(t, a.adopt(1, a.withCredential("0123456789abcdef")...).Stdout, "blocker: Forge gitea")
}

func adoptNamesTheMissingGrant(t *testing.T, a adoption) {
	repository := a.repository(t)
	a.working(ownTokenRunner("runner", "https://forge.example.com"), repository, a.name)
	config, _ := a.ownForgeConfig(a.Gitea.Token, "acme/another")

	result := a.adopt(1, config)
	assert.Contains(t, result.Stdout, "[scope-not-granted]: namespace "+a.name+" is not granted repository "+repository)
	assert.NoFileExists(t, a.patchFile("runner"), "the runner would be refused with it")
}

func adoptLeavesAScriptsGracePeriod(t *testing.T, a adoption) {
	p := ownTokenRunner("runner", a.Gitea.URL).mounting("data").
		withScript("# " + strings.Repeat("long ", 300) + "\n" +
			`cd /work; act_runner register --token "$GITEA_RUNNER_REGISTRATION_TOKEN"; act_runner daemon`)
	a.working(p, a.repository(t), a.name)

	assert.Contains(t, a.adopt(0, a.withCredential(a.Gitea.Token)...).Stdout, "A rollout kills its running job.")
	patch := a.read(a.patchFile("runner"))
	assert.NotContains(t, patch, "terminationGracePeriodSeconds")
	assert.NotContains(t, patch, "state-file", "the script keeps it elsewhere")
}

func adoptAndScanUseTheInstall(t *testing.T, a adoption) {
	repository, p := a.repository(t), a.doctorInstall(t)
	a.working(ownTokenRunner("runner", a.Gitea.URL), repository, a.name)
	install := func(url string) {
		p.install(strings.Replace(fmt.Sprintf(forgeValues, "gitea", url), "[ci]", "["+a.name+"]", 1))
	}
	install(a.Gitea.URL)
	p.setCredential(a.Gitea.Token)

	assert.Equal(t, placement{repository, "forge", "online"}, a.scanJSON().placements(t)["runner"])
	result := a.adopt(0)
	assert.NoFileExists(t, filepath.Join(a.out, "values.yaml"), "the install has its values")
	require.NoError(t, a.Shell(t.Context(), strings.Join(sandbox.Commands(result.Stdout, "Add each patch"), "\n")).Err)
	assert.Equal(t, repository, a.get("deployment/runner", `.spec.template.metadata.annotations.runnergate\.io/scope`))

	install("http://gitea-http.gitea.svc:3000")
	const unreachable = "Forge gitea is not asked: http://gitea-http.gitea.svc:3000 can be reached only from inside"
	require.NoError(t, a.kubectl("set", "env", "deployment/runner", "GITEA_INSTANCE_URL-").Err)
	scanned := a.scanJSON()
	assert.Zero(t, scanned.ExitCode, scanned.Stdout)
	assert.Contains(t, scanned.Stderr, unreachable)
	assert.Contains(t, a.adopt(2).Stdout, "unchecked: "+unreachable)
}
