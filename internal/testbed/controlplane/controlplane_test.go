package controlplane_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/testbed/controlplane"
)

func TestControllersRunAndTheShippedHooksAreInstalled(t *testing.T) {
	cluster, err := controlplane.Start(controlplane.Options{LocalWebhooks: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })

	require.NoError(t, cluster.Shell(t.Context(), `
		kubectl label namespace default runnergate.io/mode=enforce
		kubectl create deployment web --image=web`).Err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, cluster.Kubectl(t.Context(), "", "get", "pods", "-o=name").Stdout, "pod/web-")
	}, time.Minute, 500*time.Millisecond)

	unserved := cluster.Kubectl(
		t.Context(),
		"",
		"run",
		"runner",
		"--image=runner",
		"--annotations=runnergate.io/scope=acme",
	)
	require.ErrorContains(t, unserved.Err, `failed calling webhook "pods.enforce.runnergate.io"`)
	assert.ErrorContains(t, unserved.Err, cluster.Webhook.LocalServingHost)
}
