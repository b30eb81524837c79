package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"runnergate.io/runnergate/e2e/sandbox"
)

func TestOnlyADeploymentThatMayNeedRecreateIsReviewedTwice(t *testing.T) {
	t.Parallel()
	ns := start(t, sandbox.Options{}).namespace(t, "ci", enforce)
	pod := giteaRunner("runner", "acme/widgets")
	const recreate, rolling = appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType
	recreating := appsv1.DeploymentStrategy{Type: recreate}
	leftover := appsv1.DeploymentStrategy{Type: recreate, RollingUpdate: &appsv1.RollingUpdateDeployment{}}
	for name, c := range map[string]struct {
		pod      template
		strategy appsv1.DeploymentStrategy
		reviews  int
		want     appsv1.DeploymentStrategyType
	}{
		"no claim":                          {pod, appsv1.DeploymentStrategy{}, 1, rolling},
		"a claim and Recreate":              {pod.mounting("data"), recreating, 1, recreate},
		"a claim":                           {pod.mounting("data"), appsv1.DeploymentStrategy{}, 2, recreate},
		"a claim and a leftover parameter":  {pod.mounting("data"), leftover, 2, recreate},
		"no claim and a leftover parameter": {pod, leftover, 2, recreate},
	} {
		deployment := c.pod.deployment()
		deployment.Spec.Strategy = c.strategy
		const metric = "runnergate_admissions_total"
		before := ns.metric(t, metric, sandbox.Labels{"kind": "Deployment"})
		result := ns.apply(deployment, "--server-side", "--dry-run=server", "-o=jsonpath={.spec.strategy.type}")
		require.NoError(t, result.Err, name)
		assert.EqualValues(t, c.want, result.Stdout, name)
		assert.InDelta(t, c.reviews, ns.metric(t, metric, sandbox.Labels{"kind": "Deployment"})-before, 0, name)
	}
}
