package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/e2e/sandbox"
)

const (
	scaleSets = "actions.github.com/v1alpha1"
	legacyARC = "actions.summerwind.dev/v1alpha1"
)

// arcObject has a controller if owner is not empty.
func arcObject(apiVersion, kind, owner, spec string) string {
	var owners string
	if owner != "" {
		owners = fmt.Sprintf("{apiVersion: %s, kind: %s, name: owner, uid: owner, controller: true}", apiVersion, owner)
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: runners, ownerReferences: [%s]}\nspec: %s\n",
		apiVersion, kind, owners, spec)
}

func TestARCIsGatedWhenItsCRDsArriveAfterTheServer(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{Configure: (*sandbox.Sandbox).AddGitHub})
	ns := s.namespace(t, "github", enforce)
	plain := giteaRunner("plain", "acme/nothing")
	plain.Spec.Containers[0].Image = "myoung34/github-runner"
	assertDenied(t, ns.apply(plain.deployment()), "scope-missing")

	files, err := sandbox.RunnerCRDs(t.Context())
	require.NoError(t, err)
	require.NoError(t, ns.kubectl("create", "-f", strings.Join(files, ",")).Err)
	require.NoError(t, ns.kubectl("wait", "--for=condition=Established", "-f", strings.Join(files, ","),
		"--timeout=2m").Err)
	for _, c := range []struct{ apiVersion, kind, spec, existing string }{
		{scaleSets, "AutoscalingRunnerSet", "{githubConfigUrl: 'https://github.example.com/%s'}", "acme"},
		{legacyARC, "RunnerDeployment", "{template: {spec: {organization: %s}}}", "acme"},
		{legacyARC, "RunnerSet", "{repository: %s}", "acme/widgets"},
		{legacyARC, "Runner", "{repository: %s}", "acme/widgets"},
	} {
		assertDenied(t, ns.applyYAML(arcObject(c.apiVersion, c.kind, "", fmt.Sprintf(c.spec, c.existing+"-gone"))),
			"scope-missing")
		assertAdmitted(t, ns.applyYAML(arcObject(c.apiVersion, c.kind, "", fmt.Sprintf(c.spec, c.existing))))
	}
}

func TestARCsOwnObjectsAreNeverDeniedOrInjected(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "github", enforce)
	const gone = "{githubConfigUrl: 'https://github.example.com/acme/nothing'}"
	for _, inner := range []string{
		arcObject(scaleSets, "EphemeralRunnerSet", "AutoscalingRunnerSet", "{ephemeralRunnerSpec: "+gone+"}"),
		arcObject(scaleSets, "EphemeralRunner", "EphemeralRunnerSet", gone),
		arcObject(legacyARC, "RunnerReplicaSet", "RunnerDeployment", "{template: {spec: {repository: acme/nothing}}}"),
		arcObject(legacyARC, "Runner", "RunnerReplicaSet", "{repository: acme/nothing}"),
	} {
		assertAdmitted(t, ns.applyYAML(inner, "--dry-run=server"))
	}

	for label, value := range map[string]string{
		"actions-ephemeral-runner":                            "True",
		"actions-runner-controller/inject-registration-token": "true",
	} {
		for _, scope := range []string{"acme/widgets", "acme/nothing"} {
			runner := giteaRunner("runner", scope).labelled(label, value)
			runner.Spec.Containers[0].Image = "summerwind/actions-runner"
			pod := runner.pod()
			pod.OwnerReferences = controller(scaleSets, "EphemeralRunner")
			assert.Empty(t, ns.preview(pod).Spec.Containers[0].Env, label)
		}
	}

	// A RunnerSet makes StatefulSets.
	set := giteaRunner("set", "acme/nothing").labelled("actions-runner-controller/inject-registration-token",
		"true").statefulSet()
	set.OwnerReferences = controller(legacyARC, "RunnerSet")
	assertAdmitted(t, ns.apply(set, "--dry-run=server"))
}
