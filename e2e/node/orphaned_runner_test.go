//go:build node

package node_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// Healing a dead state file, the incident's other half, is in
// TestRunnerOfARecreatedRepositoryHealsItself.
func TestIncidentOrphanedRunner(t *testing.T) {
	t.Parallel()
	n := newNamespace(t, "orphaned-runner")
	repo := newRepository(n, gitea)
	n.provideVolume()
	runner := repo.runner("StatefulSet")
	runner.Token = repo.registrationToken()
	require.NoError(t, n.apply("gitea-runner.yaml", runner).Err)
	n.awaitLog(registered)

	t.Log("Without runnergate, the runner of a deleted repository looks healthy until it restarts, then crash-loops.")
	require.NoError(t, gitea.DeleteRepo(repo.String()))
	n.must("delete", "pod", n.awaitLog("unregistered runner").Name)
	n.awaitCrashLoop("unregistered runner")
	silent := n.apply("gitea-runner.yaml", runner)
	require.NoError(t, silent.Err)
	assert.Empty(t, silent.Warnings())

	t.Log("With runnergate it is reported, and its unchanged manifest still applies, so Flux is not frozen.")
	n.gate("enforce")
	event := n.awaitEvent(corev1.EventTypeWarning, "scope-missing")
	assert.Equal(t, "StatefulSet", event.InvolvedObject.Kind)
	assert.Contains(t, event.Message, repo.String())
	unchanged := n.apply("gitea-runner.yaml", runner)
	require.NoError(t, unchanged.Err)
	assert.Contains(t, unchanged.Stderr, "Warning: scope-missing")

	t.Log("The commands that scan prints remove everything that the runner leaves behind.")
	scan := cluster.Run(t.Context(), "", binary, "scan", "-n", n.name, "--config", localConfig(t))
	require.Equal(t, 1, scan.ExitCode, scan.Stdout+scan.Stderr)
	removal := regexp.MustCompile(`(?m)^\s*kubectl .* delete .*$`).FindAllString(scan.Stdout, -1)
	require.NoError(t, cluster.Shell(t.Context(), strings.Join(removal, "\n")).Err)
	eventually(t, "nothing to be left", func(c *assert.CollectT) {
		left := n.kubectl("", "get", "statefulsets,pods,pvc,secrets", "-o=name",
			"--field-selector=metadata.name!=runnergate-tokens")
		require.NoError(c, left.Err)
		assert.Empty(c, left.Stdout, scan.Stdout)
	})

	t.Log("The runner cannot come back while its repository is missing.")
	assert.ErrorContains(t, n.apply("gitea-runner.yaml", runner).Err, "scope-missing")
}

// localConfig is what an operator would keep beside the manifests.
func localConfig(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	token, config := filepath.Join(dir, "token"), filepath.Join(dir, "config.yaml")
	text, err := render("config.yaml", map[string]string{"URL": gitea.URL, "TokenFile": token})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(token, []byte(gitea.Token), 0o600))
	require.NoError(t, os.WriteFile(config, []byte(text), 0o600))
	return config
}
