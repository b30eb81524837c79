//go:build node

package node_test

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/tools"
)

// The tests in this file disturb the one install, so they do not run in parallel.

func server(t *testing.T) namespace { return namespace{t, sandbox.Namespace} }

// awaitReplicas waits until the server has that many pods, all Ready, and none terminating.
func awaitReplicas(t *testing.T, count int) (names []string) {
	t.Helper()
	eventually(t, fmt.Sprint(count, " replicas"), func(c *assert.CollectT) {
		pods := server(t).kubectl("", "get", "pods", `-o=jsonpath={range .items[*]}{.metadata.name}=`+
			`{.status.containerStatuses[0].ready}{.metadata.deletionTimestamp} {end}`)
		require.NoError(c, pods.Err)
		names = strings.Fields(strings.ReplaceAll(pods.Stdout, "=true ", " "))
		assert.Len(c, names, count)
		assert.NotContains(c, strings.Join(names, " "), "=")
	})
	return names
}

func TestDoctorPassesOnARealInstall(t *testing.T) {
	newNamespace(t, "doctor").gate("enforce")
	audited := newNamespace(t, "doctor").gate("audit")
	newRepository(audited, gitea) // a grant that matches nothing is left unchecked
	require.NoError(t, github.CreateRepo(newRepository(audited, flaky).String()))

	doctor := cluster.Run(t.Context(), "", binary, "doctor")
	t.Log("\n" + doctor.Stdout)
	require.NoError(t, doctor.Err)
	assert.Contains(t, doctor.Stdout, "2 of 2 replicas are ready")

	inside := server(t).must("exec", "deployment/runnergate", "--", "/runnergate", "doctor", "--forges-only", "--config",
		"/etc/runnergate/config/config.yaml")
	assert.Contains(t, inside, "signed in as root")
	assert.Contains(t, server(t).must("exec", "deployment/runnergate", "--", "/runnergate", "version"), "e2e",
		"the version that the Dockerfile stamps")
}

func TestNoAdmissionFailsWhileReplicasAreReplaced(t *testing.T) {
	n := newNamespace(t, "steady").gate("enforce")
	repo := newRepository(n, gitea)
	before := awaitReplicas(t, 2)
	stop := streamApplies(n, repo)

	require.NoError(t, helm(t.Context(), "upgrade", "--set=watch.interval=2s"))
	upgraded := awaitReplicas(t, 2)
	assert.NotContains(t, upgraded, before[0])
	assert.NotContains(t, upgraded, before[1])

	// Each in turn, since the API server's connections may all lead to one.
	for _, replica := range upgraded {
		server(t).must("delete", "pod", replica)
		assert.NotContains(t, awaitReplicas(t, 2), replica)
	}

	rounds, failures := stop()
	t.Logf("%d rounds of applies", rounds)
	assert.Positive(t, rounds)
	assert.Empty(t, failures)
}

func TestWithBothReplicasGoneOnlyPodsThatAskForATokenWait(t *testing.T) {
	n := newNamespace(t, "down").gate("enforce")
	repo := newRepository(n, gitea)
	n.provideVolume()
	server(t).must("scale", "deployment/runnergate", "--replicas=0")
	t.Cleanup(func() {
		assert.NoError(t, cluster.Kubectl(context.Background(), "", "-n", sandbox.Namespace, "scale", "deployment/runnergate",
			"--replicas=2").Err)
	})
	awaitReplicas(t, 0)

	require.NoError(t, n.apply("gitea-runner.yaml", repo.runner("Deployment")).Err)
	require.NoError(t, n.apply("bystanders.yaml", repo).Err)
	n.must("wait", "--for=condition=Ready", "pod/forge", "pod/own-identity", "--timeout=3m")
	eventually(t, "the runner's pod to be refused", func(c *assert.CollectT) {
		assert.Contains(c, fmt.Sprint(n.deployment(c).Status.Conditions),
			`failed calling webhook "pods.enforce.runnergate.io"`)
	})
	assert.Empty(t, n.pods(t))
	// The stream of applies would notice each of these.
	require.ErrorContains(t, getsAToken(t.Context(), n, repo), "failed calling webhook")
	require.ErrorContains(t, getsRecreate(t.Context(), n, repo), "kept RollingUpdate")
	require.ErrorContains(t, isRefused(t.Context(), n, repo), "was not refused")
	doctor := cluster.Run(t.Context(), "", binary, "doctor")
	assert.Equal(t, 1, doctor.ExitCode)
	assert.Regexp(t, `FAIL +endpoints +0 of`, doctor.Stdout)

	server(t).must("scale", "deployment/runnergate", "--replicas=2")
	n.awaitLog(registered)
	awaitReplicas(t, 2)
}

func TestNothingBlocksAfterTheDocumentedUninstall(t *testing.T) {
	n := newNamespace(t, "uninstall").gate("enforce")
	repo := newRepository(n, gitea)
	n.provideVolume()
	runner := repo.runner("Deployment")
	require.NoError(t, n.apply("gitea-runner.yaml", runner).Err)
	injected := n.awaitLog(registered)

	// The guide's first step: runners get their own tokens back.
	runner.Token = repo.registrationToken()
	require.NoError(t, n.apply("gitea-runner.yaml", runner).Err)
	last := n.awaitRollout(injected)

	guide := read(t, filepath.Join(tools.Root(), "docs", "operations.md"))
	steps := regexp.MustCompile("(?s)\n## Uninstall\n.*?```sh\n(.*?)```").FindStringSubmatch(guide)
	require.NotNil(t, steps, "the guide has a section on uninstalling")
	require.NoError(t, cluster.Shell(t.Context(), steps[1]).Err)
	t.Cleanup(func() { assert.NoError(t, install(context.Background())) })

	left := n.must("get", "-A", "-o=name",
		"mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies,"+
			"validatingadmissionpolicybindings,clusterroles,clusterrolebindings,namespaces,secrets")
	assert.NotContains(t, left, "runnergate")
	n.must("delete", "pod", last.Name)
	assert.NotContains(t, n.awaitRollout(last).String(), "runnergate-tokens")
	repo.completesAJob()
}
