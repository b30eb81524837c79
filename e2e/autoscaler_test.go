package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAutoscalerCountsForSharedState(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", unlabelled)
	for _, name := range []string{"hpa", "keda", "single", "fixed"} {
		ns.createAll(giteaRunner(name, "acme/widgets").mounting("data").deployment())
	}
	result := ns.applyYAML(`---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: hpa}, maxReplicas: 3}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: b},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: single}, maxReplicas: 1}}
---
{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: c},
  spec: {scaleTargetRef: {name: keda}, triggers: [{type: cpu, metadata: {value: "50"}}]}}
`)
	require.NoError(t, result.Err, result.Stderr)

	found := ns.scanJSON().about("shared-state")
	assert.Len(t, found, 2)
	assert.Contains(t, found["hpa"].Message, "HorizontalPodAutoscaler a scales it to as many as 3 replicas")
	assert.Contains(t, found["keda"].Message, "ScaledObject c scales it to as many as 100 replicas")

	ns.watchedIn(audit).awaitGauge("shared-state", "hpa", 1)
	ns.awaitGauge("shared-state", "keda", 1)
}
