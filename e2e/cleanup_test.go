package e2e_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/e2e/sandbox"
)

func (ns space) missingScopeRemedy(name string) string {
	ns.t.Helper()
	report := ns.scanJSON("--config", ns.ConfigFile)
	require.Contains(ns.t, report.about("scope-missing"), name, report.Stdout+report.Stderr)
	return report.about("scope-missing")[name].Remedy
}

func TestTheCleanUpListDeletesOnlyWhatIsTheRunnersAlone(t *testing.T) {
	t.Parallel()
	for file, c := range map[string]struct{ deleted, named []string }{
		"harm/cleanup-other-workloads.yaml": {
			deleted: []string{"statefulset.apps/runner", "persistentvolumeclaim/state-runner-0"},
			named:   []string{"data-nexus-0", "shared-env", "vault-creds"},
		},
		"advice/cleanup-users-of-other-kinds.yaml": {
			deleted: []string{"statefulset.apps/runner", "persistentvolumeclaim/state-runner-0"},
			named:   []string{"ingress-tls", "pull-login", "scale-set-login", "postgres-app", "reports"},
		},
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			ns, manifest := shared(t).namespaceFor(t, file, unlabelled)
			ns.replay(manifest)
			ns.pod("runner")
			list := func() []string {
				return strings.Fields(ns.kubectl("get", "statefulsets,pvc,secrets", "-o=name").Stdout)
			}
			before, remedy := list(), ns.missingScopeRemedy("runner")
			require.NoError(t, ns.Shell(t.Context(), strings.Join(deleteCommands(remedy), "\n")).Err)
			assert.ElementsMatch(t, before, append(list(), c.deleted...), remedy)
			for _, name := range c.named {
				assert.Contains(t, remedy, name)
			}
		})
	}
}

func TestAWorkloadThatHoldsMoreThanARunnerIsNeverOfferedForDeletion(t *testing.T) {
	t.Parallel()
	s := shared(t)
	assertNoDelete := func(ns space, name, manifest string) {
		ns.replay(manifest)
		assert.Empty(ns.t, deleteCommands(ns.missingScopeRemedy(name)))
		denial := s.namespace(ns.t, "ci", enforce).applyYAML(manifest, "--dry-run=server")
		assert.Contains(ns.t, denial.Stderr, "scope-missing")
		assert.Empty(ns.t, deleteCommands(denial.Stderr))
	}
	t.Run("the forge", func(t *testing.T) {
		t.Parallel()
		ns, manifest := s.namespaceFor(t, "harm/cleanup-runner-beside-forge.yaml", unlabelled)
		assertNoDelete(ns, "gitea", manifest)
	})
	orphan := giteaRunner("runner", "acme/gone")
	native := orphan.copy()
	native.Spec.InitContainers = []corev1.Container{
		{Name: "db", Image: "postgres:17", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
	}
	for name, pod := range map[string]template{
		"a database":             orphan.withSidecar(corev1.Container{Name: "db", Image: "postgres:17"}),
		"an unknown application": orphan.withSidecar(corev1.Container{Name: "shop", Image: "registry.example.com/shop:2"}),
		"a native sidecar":       native,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := s.namespace(t, "ci", unlabelled)
			assertNoDelete(ns, "runner", ns.manifest(pod.statefulSet()))
		})
	}
	t.Run("Docker is only a helper", func(t *testing.T) {
		t.Parallel()
		ns := s.namespace(t, "ci", unlabelled)
		ns.createAll(orphan.withSidecar(corev1.Container{Name: "dind", Image: "docker:28-dind"}).deployment())
		assert.Len(t, deleteCommands(ns.missingScopeRemedy("runner")), 1)
	})
}

func TestAReadyRunnerIsNeverOfferedForDeletion(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", unlabelled)
	runner := giteaRunner("runner", "acme/hidden")
	ns.createAll(runner.statefulSet())
	ns.setLog(ns.pod("runner"), runningFor(time.Hour), "")
	require.NoError(t, ns.kubectl("rollout", "status", "statefulset/runner").Err)

	remedy := ns.missingScopeRemedy("runner")
	assert.Empty(t, deleteCommands(remedy))
	assert.Contains(t, remedy, "credential")

	denial := ns.startEnforcing().apply(runner.withEnv(corev1.EnvVar{Name: "EDITED"}).statefulSet())
	assertDenied(t, denial, "scope-missing")
	assert.Empty(t, deleteCommands(denial.Stderr))
}

func TestAMistypedScopeIsNotAnsweredWithADelete(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	undeclared := giteaRunner("undeclared", "")
	undeclared.Annotations = nil
	for _, runner := range []template{giteaRunner("declared", "acme/widgets"), undeclared} {
		ns.createAll(runner.deployment())
		denial := ns.apply(runner.annotated(scopeKey, "acme/widget").deployment())
		assertDenied(t, denial, "scope-missing")
		assert.Contains(t, denial.Stderr, "credential")
		assert.Empty(t, deleteCommands(denial.Stderr))
	}
}

// Gitea then answers 404 for every repository to an account that has no second factor.
func TestEnforcedTwoFactorSignInDoesNotMakeARepositoryMissing(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{Configure: func(s *sandbox.Sandbox) error {
		file := filepath.Join(s.Gitea.Dir, "app.ini")
		settings, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		enforced := strings.Replace(string(settings), "[security]\n", "[security]\nTWO_FACTOR_AUTH = enforced\n", 1)
		return errors.Join(os.WriteFile(file, []byte(enforced), 0o600), s.Gitea.Restart())
	}})
	_, response, _ := s.Gitea.API().GetRepo("acme", "widgets")
	require.NotNil(t, response)
	require.Equal(t, http.StatusNotFound, response.StatusCode)

	ns := s.namespace(t, "ci", enforce)
	own := giteaRunner("runner", "acme/widgets").withEnv(ownToken)
	applied := ns.apply(own.deployment())
	require.NoError(t, applied.Err)
	assert.NotContains(t, applied.Stderr, "scope-missing")
	assert.Equal(t, []corev1.EnvVar{ownToken}, ns.pod("runner").Spec.Containers[0].Env, "no token can be created")

	report := ns.scanJSON("--config", ns.ConfigFile)
	assert.Empty(t, report.about("scope-missing"))
	assert.Contains(t, report.about("scope-unverified"), "runner")
	assert.Empty(t, deleteCommands(ns.scanText("--config", ns.ConfigFile).Stdout))
}
