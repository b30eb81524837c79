package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/testbed/controlplane"
)

func TestTheDemoPlaysToTheEnd(t *testing.T) {
	require.NoError(t, run())
}

func TestAnotherOutcomeFailsTheDemo(t *testing.T) {
	admitted := controlplane.Result{Stdout: "deployment.apps/runner created"}
	require.ErrorContains(t, expect("kubectl apply", admitted, 1, nil), "exited with 0, not 1")
	assert.ErrorContains(t, expect("kubectl apply", admitted, 0, []string{"created", "recreate-strategy"}),
		`did not print "recreate-strategy"`)
}
