//go:build node

package node_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/e2e/sandbox"
)

// The test restarts runnergate, so it is not parallel.
func TestRunnersWithNoAnnotationArePlacedAndRemembered(t *testing.T) {
	orphan := newNamespace(t, "learned-repository")
	repo := newRepository(orphan, gitea)
	spaces := map[string]namespace{
		repo.String(): orphan, "acme": newNamespace(t, "learned-owner"), "@instance": newNamespace(t, "learned-instance"),
	}
	for scope, n := range spaces {
		token, err := gitea.RegistrationToken(scope)
		require.NoError(t, err)
		n.provideVolume()
		require.NoError(t, n.apply("gitea-runner.yaml", giteaRunner{Kind: "Deployment", URL: gitea.URL, Token: token}).Err)
	}
	orphan.must("delete", "pod", orphan.awaitLog(registered).Name) // the next pod keeps this one's name on the forge
	for scope, n := range spaces {
		n.awaitLog(registered)
		n.gate("enforce")
		eventually(t, "the watcher to learn "+scope, func(c *assert.CollectT) {
			learned := cluster.Kubectl(t.Context(), "", "-n", sandbox.Namespace, "get", "configmap", "runnergate-learned",
				"-o=jsonpath={.data."+n.name+"_Deployment_runner}")
			assert.Contains(c, learned.Stdout, `"scope":"`+scope+`"`)
		})
		var report struct {
			Runners []struct{ Scope, ScopeSource, ForgeStatus string }
		}
		scan := cluster.Run(t.Context(), "", binary, "scan", "-n", n.name, "--config", localConfig(t), "-o=json")
		require.NoError(t, json.Unmarshal([]byte(scan.Stdout), &report), scan.Stderr)
		require.Len(t, report.Runners, 1)
		assert.Equal(t, struct{ Scope, ScopeSource, ForgeStatus string }{scope, "forge", "online"}, report.Runners[0])
	}

	t.Log("The repository is deleted while runnergate is not running.")
	system := namespace{t, sandbox.Namespace}
	replicas := system.must("get", "deployment", sandbox.Name, "-o=jsonpath={.spec.replicas}")
	system.must("scale", "deployment", sandbox.Name, "--replicas=0")
	eventually(t, "runnergate to stop", func(c *assert.CollectT) {
		assert.Empty(c, system.must("get", "pods", "-o=name"))
	})
	require.NoError(t, gitea.DeleteRepo(repo.String()))
	system.must("scale", "deployment", sandbox.Name, "--replicas="+replicas)
	system.must("rollout", "status", "deployment", sandbox.Name, "--timeout=3m")
	assert.Contains(t, orphan.awaitEvent(corev1.EventTypeWarning, "scope-missing").Message, repo.String())

	t.Log("A new pod is admitted, gets no token, and crash-loops.")
	orphan.must("delete", "pod", orphan.awaitLog("unregistered runner").Name)
	assert.Empty(t, sandbox.Injections(&orphan.awaitCrashLoop("unregistered runner").Spec))

	t.Log("The commands that scan prints remove everything that the runner leaves behind.")
	var removal []string
	eventually(t, "the clean-up list", func(c *assert.CollectT) { // the pod is Ready for a moment at each restart
		scan := cluster.Run(t.Context(), "", binary, "scan", "-n", orphan.name, "--config", localConfig(t))
		removal = regexp.MustCompile(`(?m)^\s*kubectl .* delete .*$`).FindAllString(scan.Stdout, -1)
		assert.NotEmpty(c, removal, scan.Stdout+scan.Stderr)
	})
	require.NoError(t, cluster.Shell(t.Context(), strings.Join(removal, "\n")).Err)
	eventually(t, "nothing to be left", func(c *assert.CollectT) {
		assert.Empty(c, orphan.must("get", "deployments,pods,pvc,secrets", "-o=name"), removal)
	})
	for _, n := range spaces { // or these runners would take the jobs of later tests
		n.must("delete", "deployment", "runner", "--cascade=foreground", "--ignore-not-found")
	}
}
