package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/controlplane"
)

// The tests in this file are about manifests that work, and that runnergate must not refuse or break.

func TestAScaledJobThatKEDAHasRespeltIsUnchanged(t *testing.T) {
	t.Parallel()
	ns, manifest := shared(t).namespaceFor(t, "harm/keda-quantity.yaml", unlabelled) // acme/kedarepo does not exist
	manifest = strings.Replace(manifest, "env:\n", `volumeMounts: [{name: work, mountPath: /work, readOnly: false}]
            env:
              - {name: EMPTY, value: ""}
`, 1)
	stored := strings.NewReplacer(`"0.5"`, "500m", "1024Mi", "1Gi", "cpu: 2", `cpu: "2"`,
		`, value: ""`, "", ", readOnly: false", "")
	ns.replay(stored.Replace(manifest))
	ns.startEnforcing()

	for _, flags := range [][]string{{"--dry-run=server"}, {"--dry-run=server", "--server-side", "--force-conflicts"}} {
		unchanged := ns.applyYAML(manifest, flags...)
		require.NoError(t, unchanged.Err)
		assert.Contains(t, warnedRules(unchanged), "scope-missing")
		assertDenied(t, ns.applyYAML(strings.Replace(manifest, `"0.5"`, `"0.6"`, 1), flags...), "scope-missing")
	}
}

func TestKEDAsEnterpriseScopeNamesAnOrganisation(t *testing.T) {
	t.Parallel()
	ns, manifest := shared(t).namespaceFor(t, "harm/keda-ent.yaml", enforce)
	applied := ns.applyYAML(manifest, "--dry-run=server")
	require.NoError(t, applied.Err)
	assert.NotContains(t, applied.Stderr, "scope-")
	assertDenied(t, ns.applyYAML(strings.Replace(manifest, "owner: acme", "owner: nobody", 1)), "scope-missing")
}

func TestRedHatsDerivedImagesAreTreatedAsItsBaseImage(t *testing.T) {
	t.Parallel()
	for _, image := range []string{
		"buildah-runner", "k8s-tools-runner", "node-runner-14", "java-runner-11", "dotnet-runner",
	} {
		t.Run(image, func(t *testing.T) {
			t.Parallel()
			ns, manifest := shared(t).namespaceFor(t, "harm/redhat-derived.yaml", enforce)
			base := ns.applyYAML(strings.Replace(manifest, "buildah-runner", "runner", 1), "--dry-run=server")
			require.NoError(t, base.Err)
			assertAdmitted(t, ns.applyYAML(strings.Replace(manifest, "buildah-runner", image, 1)), warnedRules(base)...)
			pod := ns.pod("buildah")
			assert.Equal(t, "acme/widgets", ns.GitHub.ScopeOf(ns.token(pod)))
			assert.Equal(t, "RUNNER_TOKEN", sandbox.Injections(&pod.Spec)[0].Variable)
		})
	}
}

func TestADaemonSetCanBeStoppedByItsNodeSelector(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", unlabelled)
	ns.createAll(giteaRunner("runner", "acme/gone").daemonSet())
	ns.startEnforcing()
	patch := func(podSpec string) controlplane.Result {
		return ns.kubectl("patch", "daemonset/runner", "-p", "spec: {template: {spec: "+podSpec+"}}")
	}
	assertDenied(t, patch(`{nodeSelector: {stopped: "true"}, hostname: other}`), "scope-missing")
	assertAdmitted(t, patch(`{nodeSelector: {stopped: "true"}}`), "scope-missing")
	assertDenied(t, patch(`{nodeSelector: null}`), "scope-missing")
}

func TestTheReasonForRecreateIsTrueWithNoSurge(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	ns.createAll(claim("data"))
	deployment := giteaRunner("runner", "acme/widgets").mounting("data").deployment()
	deployment.Spec.Strategy = appsv1.DeploymentStrategy{
		Type: appsv1.RollingUpdateDeploymentStrategyType,
		RollingUpdate: &appsv1.RollingUpdateDeployment{
			MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1)),
		},
	}
	applied := ns.apply(deployment)
	assertAdmitted(t, applied, "recreate-strategy")
	assert.JSONEq(t, `{"type":"Recreate"}`, ns.get("deployment/runner", ".spec.strategy"))
	assert.NotRegexp(t, `for ?ever|for good|indefinitely`, applied.Stderr, "the old pod is stopped first")
}

func TestAWindowsPodWithAStateFileIsValid(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	runner := giteaRunner("runner", "acme/widgets").mounting("data").annotated("runnergate.io/state-file", "/data/.runner")
	require.Len(t, ns.preview(runner.pod()).Spec.InitContainers, 1, "a Linux pod gets the preflight container")

	byField, bySelector := runner.pod(), runner.pod()
	byField.Spec.OS = &corev1.PodOS{Name: corev1.Windows}
	bySelector.Spec.NodeSelector = map[string]string{corev1.LabelOSStable: "windows"}
	for _, pod := range []*corev1.Pod{byField, bySelector} {
		admitted := ns.preview(pod)
		assert.Len(t, sandbox.Injections(&admitted.Spec), 1)
		assert.Empty(t, admitted.Spec.InitContainers, "runnergate's image does not run on Windows")
	}
}

func TestARepairLeavesAStandaloneLegacyRunner(t *testing.T) {
	ns, manifest := watchedStack(t).namespaceFor(t, "harm/legacy-bare-runner.yaml", unlabelled)
	ns.replay(manifest)
	finding := ns.scanJSON("--config", ns.ConfigFile).about("token-rejected")["solo"]
	require.NotEmpty(t, finding.Message)
	assert.Empty(t, deleteCommands(finding.Remedy), "ARC would delete the Runner with its pod")

	ns.watchedIn(enforce).awaitEvent("solo", "token-rejected")
	ns.awaitScans(2)
	assert.Equal(t, []string{"solo"}, ns.remaining("pods"))
}

func TestNoRepairRunsWhereANewPodWouldGetNoToken(t *testing.T) {
	s := watchedStack(t)
	control := s.namespace(t, "ci", unlabelled)
	unserved := []space{{s, t, "kube-system"}, {s, t, sandbox.Namespace}}
	runner := giteaRunner("unrepairable", "acme/widgets")
	// runnergate's own namespace enforces the restricted level of Pod Security.
	runner.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
		RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	pods := map[string]string{}
	for _, ns := range append(unserved, control) {
		ns.createAll(runner.deployment())
		pod := ns.pod("unrepairable")
		pods[ns.name] = pod.Name
		ns.setStatus(pod, crashedWith(logRejected))
		ns.watchedIn(enforce)
	}
	eventually(t, func(c *assert.CollectT) { assert.NotContains(c, control.remaining("pods"), pods[control.name]) })
	control.awaitScans(2)
	for _, ns := range unserved {
		assert.Contains(t, ns.remaining("pods"), pods[ns.name], ns.name)
	}
}
