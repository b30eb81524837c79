package e2e_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// ownToken is a registration token that the user supplies.
var ownToken = corev1.EnvVar{Name: "GITEA_RUNNER_REGISTRATION_TOKEN", ValueFrom: secretVariable("own").ValueFrom}

func TestARunnerThatCanStartWithoutAKeyIsNotHeldBack(t *testing.T) {
	t.Parallel()
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serviceUnavailable(w, r, nil)
	}))
	t.Cleanup(down.Close)
	s := start(t, sandbox.Options{Configure: func(s *sandbox.Sandbox) error {
		readOnly, err := s.Gitea.CreateToken(giteaserver.Admin, "read:repository", "read:user", "read:organization")
		file, writeErr := s.WriteFile("read-only", readOnly)
		s.Config.Forges = append(s.Config.Forges, giteaEntry("readonly", s.Gitea.URL, file),
			giteaEntry("down", down.URL, file))
		return errors.Join(err, writeErr)
	}})

	t.Run("the credential cannot create tokens", func(t *testing.T) {
		t.Parallel()
		assertStartsWithoutAKey(s.namespace(t, "readonly", enforce), "403|credential")
	})
	t.Run("the forge is down", func(t *testing.T) {
		t.Parallel()
		assertStartsWithoutAKey(s.namespace(t, "down", enforce), "503")
	})
	t.Run("the quota of Secrets is full", func(t *testing.T) {
		t.Parallel()
		ns := s.namespace(t, "ci", enforce)
		ns.exhaustQuota("secrets")
		eventually(t, func(c *assert.CollectT) {
			assert.ErrorContains(c, ns.kubectl("create", "secret", "generic", "probe", "--dry-run=server").Err, "exceeded quota")
		})
		assertStartsWithoutAKey(ns, "(?i)quota")
	})
	t.Run("with a key, the runner's own token is replaced", func(t *testing.T) {
		t.Parallel()
		ns := s.namespace(t, "ci", enforce)
		ns.createAll(giteaRunner("runner", "acme/widgets").withEnv(ownToken).deployment())
		ns.awaitRegistration(ns.pod("runner"))
	})
}

// exhaustQuota writes the status too, since the sandbox has no quota controller.
func (ns space) exhaustQuota(resource string) {
	ns.t.Helper()
	full := "{" + resource + `: "1"}`
	ns.replay("apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: full}\n" +
		"spec: {hard: " + full + "}\nstatus: {hard: " + full + ", used: " + full + "}")
}

func assertStartsWithoutAKey(ns space, reason string) {
	t := ns.t
	runner := func(name string) template { return giteaRunner(name, "acme/widgets") }
	fromSecret := runner("env-from")
	fromSecret.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
		{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "own"}}},
	}
	ns.createAll(claim("data"), fromSecret.deployment(), runner("waits").deployment(),
		runner("claim").mounting("data").deployment(), runner("claim-template").statefulSet())

	for name, env := range map[string]corev1.EnvVar{
		"own-secret":  ownToken,
		"own-literal": {Name: ownToken.Name, Value: "written-out"},
	} {
		ns.createAll(runner(name).withEnv(env).statefulSet())
		assert.Equal(t, []corev1.EnvVar{env}, ns.pod(name).Spec.Containers[0].Env, name)
		assert.Regexp(t, reason, ns.awaitEvent(name, "token-unavailable"))
	}
	for name, optional := range map[string]bool{"env-from": true, "claim": true, "claim-template": true, "waits": false} {
		pod := ns.pod(name)
		require.Len(t, sandbox.Injections(&pod.Spec), 1, name)
		reference := pod.Spec.Containers[0].Env[0].ValueFrom.SecretKeyRef
		assert.Equal(t, optional, reference.Optional != nil && *reference.Optional, "whether the key of %s is optional", name)
	}
}

func TestAnUnrelatedSidecarDoesNotCostTheRunnerItsToken(t *testing.T) {
	t.Parallel()
	script := func(text string) corev1.Container { return corev1.Container{Args: []string{"sh", "-c", text}} }
	variable := func(name string) corev1.Container {
		return corev1.Container{Env: []corev1.EnvVar{{Name: name, Value: "1234"}}}
	}
	for name, sidecar := range map[string]corev1.Container{
		"backs up the state file": script("while sleep 3600; do cp /data/.runner /backup/; done"),
		"restores the state file": script("cp /backup/.runner /data/ || true; sleep infinity"),
		"filters a log":           script("tail -F /data/log | grep -v uuid:"),
		"has a uuid flag":         script("exec exporter --uuid 1234"),
		"has UUID":                variable("UUID"),
		"has RUNNER_UUID":         variable("RUNNER_UUID"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := shared(t).namespace(t, "ci", enforce)
			runner := giteaRunner("runner", "acme/widgets").mounting("data")
			sidecar.Name, sidecar.Image, sidecar.VolumeMounts = "side", "busybox", runner.Spec.Containers[0].VolumeMounts
			native := runner.pod()
			native.Spec.InitContainers = []corev1.Container{sidecar}
			native.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			for _, pod := range []*corev1.Pod{runner.withSidecar(sidecar).pod(), native} {
				injections := sandbox.Injections(&ns.preview(pod).Spec)
				require.Len(t, injections, 1)
				assert.Equal(t, "runner", injections[0].Container)
			}
		})
	}
}

func TestADeclaredScopeNeverGoesWithoutATokenInSilence(t *testing.T) {
	t.Parallel()
	gitea := giteaRunner("runner", "acme/widgets").mounting("data")
	forgejo := gitea.withImage("code.forgejo.org/forgejo/runner:12")
	for name, runner := range map[string]template{
		"a variable named UUID": gitea.withEnv(corev1.EnvVar{Name: "UUID", Value: "1234"}),
		"a backup on exit":      gitea.withScript("run.sh; cp /data/.runner /backup/"),
		"a filtered log":        gitea.withScript("run.sh | grep -v uuid:"),
		"only a daemon":         forgejo.withScript("exec forgejo-runner daemon"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := shared(t).namespace(t, "ci", enforce)
			applied := ns.apply(runner.pod(), "-o=json", "--dry-run=server")
			assert.Regexp(t, sandbox.TokenSecret+"|token-slot-unknown", applied.Stdout+applied.Stderr)
		})
	}
}

func TestARunnerWhoseOwnIdentityIsPlainDrawsNoWarning(t *testing.T) {
	t.Parallel()
	runner := giteaRunner("runner", "acme/widgets")
	forgejo := runner.withImage("code.forgejo.org/forgejo/runner:12")
	for name, c := range map[string]struct {
		prefix string
		runner template
	}{
		"token-env is none": {"ci", runner.annotated("runnergate.io/token-env", "none")},
		"a uuid and a token file": {"forgejo", forgejo.withScript(
			`forgejo-runner daemon --url https://forgejo.example.com --uuid "$ID" --token-url file:///id/token`)},
		"an offline secret": {"forgejo", forgejo.withScript(
			`forgejo-runner create-runner-file --secret "$SECRET"; forgejo-runner daemon`)},
		"a personal access token": {"github", runner.withImage("myoung34/github-runner").
			withEnv(corev1.EnvVar{Name: "ACCESS_TOKEN", ValueFrom: ownToken.ValueFrom})},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := shared(t).namespace(t, c.prefix, enforce)
			applied := ns.apply(c.runner.pod(), "-o=json", "--dry-run=server")
			assertAdmitted(t, applied)
			assert.NotContains(t, applied.Stdout, sandbox.TokenSecret)
		})
	}
}
