//go:build node

package node_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestABrokenRunnerIsReportedUntilItIsFixed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ fault, rule, says string }{
		"crash-loop": {`command: [sh, -c, "echo s3cr3t; exit 7; exec sh /gitea-runner.sh"]`, "runner-down", `code 7\b`},
		"image-pull": {`image: "localhost/gitea/runner:absent"`, "runner-down", "ImagePullBackOff|ErrImagePull"},
		"oom-kill": {`command: [sh, -c, "exec tail /dev/zero; exec sh /gitea-runner.sh"], ` +
			`resources: {limits: {memory: 32Mi}}`,
			"runner-killed", "(?i)memory"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNamespace(t, name).gate("enforce")
			repo := newRepository(n, gitea)
			n.provideVolume()
			require.NoError(t, n.apply("gitea-runner.yaml", repo.runner("Deployment")).Err)
			n.awaitLog(registered)

			n.must("patch", "deployment/runner", "-p", "spec: {template: {spec: {containers: [{name: runner, "+c.fault+"}]}}}")
			// A pod that is not Ready counts as down after 5 minutes.
			within(t, 8*time.Minute, "a finding", func(t *assert.CollectT) {
				assert.NotEmpty(t, n.events(t, corev1.EventTypeWarning, c.rule))
			})
			event := n.awaitEvent(corev1.EventTypeWarning, c.rule)
			assert.Regexp(t, c.says, event.Message)
			assert.NotContains(t, event.Message, "s3cr3t")
			eventually(t, "scan to report it", func(t *assert.CollectT) {
				assert.Contains(t, cluster.Run(n.t.Context(), "", binary, "scan", "-n", n.name).Stdout, "["+c.rule+"]")
			})

			n.must("rollout", "undo", "deployment/runner")
			repo.completesAJob()
			n.awaitEvent(corev1.EventTypeNormal, c.rule)
			scan := cluster.Run(t.Context(), "", binary, "scan", "-n", n.name)
			require.NoError(t, scan.Err, scan.Stdout)
			assert.NotContains(t, scan.Stdout, c.rule)
		})
	}
}
