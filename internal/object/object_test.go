package object

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func toJSON(t *testing.T, text string) []byte {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return converted
}

func decode(t *testing.T, text string) *Stored {
	t.Helper()
	var stored Stored
	require.NoError(t, json.Unmarshal(toJSON(t, text), &stored))
	return &stored
}

func TestCompare(t *testing.T) {
	const (
		deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, " +
			"spec: {replicas: 2, template: {spec: {hostname: b}}}}"
		cronJob = "{apiVersion: batch/v1, kind: CronJob, spec: {suspend: true, " +
			"jobTemplate: {spec: {template: {spec: {hostname: b}}}}}}"
		scaleSet = "{apiVersion: actions.github.com/v1alpha1, kind: AutoscalingRunnerSet, " +
			"spec: {githubConfigUrl: h/a, minRunners: 1}}"
		set   = "{apiVersion: apps/v1, kind: StatefulSet, spec: {ordinals: {start: 0}}}"
		three = "{apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 3, ordinals: {start: 1}}}"
		typed = "{apiVersion: keda.sh/v1alpha1, kind: ScaledJob, spec: {jobTargetRef: {template: " +
			"{metadata: {creationTimestamp: null}, spec: {containers: [{name: a, env: [], resources: {}}]}}}}}"
	)
	for _, c := range []struct {
		before, from, to string
		want             Change
	}{
		{deployment, "name: a", "name: a, finalizers: [x]", Change{}},
		{deployment, "replicas: 2", "replicas: 1", Change{}},
		{deployment, "replicas: 2", "replicas: 3", Change{Grows: true}},
		{deployment, "hostname: b", "hostname: c", Change{Rewrites: true}},
		{cronJob, "hostname: b", "hostname: c", Change{Rewrites: true}},
		{cronJob, "true", "false", Change{Grows: true}},
		{scaleSet, "h/a", "h/b", Change{Rewrites: true}},
		{scaleSet, "minRunners: 1", "minRunners: 2", Change{Grows: true}},
		{scaleSet, "minRunners: 1", "minRunners: 1, maxRunners: 5", Change{}},
		{set, "start: 0", "start: 1", Change{Grows: true}},
		{three, "3, ordinals: {start: 1", "2, ordinals: {start: 2", Change{}},
		{three, "3, ordinals: {start: 1", "2, ordinals: {start: 3", Change{Grows: true}},
		{three, "3, ordinals: {start: 1", "2, ordinals: {start: 0", Change{Grows: true}},
		{three, "3, ordinals: {start: 1", "0, ordinals: {start: 9", Change{}},
		{typed, "metadata: {creationTimestamp: null}, ", "", Change{}},
		{typed, ", env: [], resources: {}", "", Change{}},
		{typed, "resources: {}", "resources: {limits: {cpu: 1}}", Change{Rewrites: true}},
		{typed, "resources: {}", "securityContext: {runAsUser: 0}", Change{Rewrites: true}},
	} {
		got, err := Compare(toJSON(t, c.before), toJSON(t, strings.Replace(c.before, c.from, c.to, 1)))
		require.NoError(t, err)
		assert.Equal(t, c.want, got, "%s to %s", c.from, c.to)
	}
	_, err := Compare([]byte("{}"), []byte(`{"spec": {"replicas": "hunter2"}}`))
	require.EqualError(t, DecodeError(err), `field "spec.replicas" has a value of the wrong type`)
}

func TestReadiness(t *testing.T) {
	const one = "observedGeneration: 2, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1"
	for text, want := range map[string]*Readiness{
		"kind: Deployment, status: {" + one + "}":                                                             {1, 1, true},
		"kind: Deployment, metadata: {generation: 3}, status: {" + one + "}":                                  {1, 1, false},
		"kind: Deployment, spec: {replicas: 2}, status: {" + one + "}":                                        {1, 2, false},
		"kind: Deployment, spec: {replicas: 0}":                                                               {0, 0, true},
		"kind: Deployment, status: {replicas: 2, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}": {1, 1, false},
		"kind: DaemonSet, status: {desiredNumberScheduled: 2, numberReady: 1}":                                {1, 2, false},
		"kind: Pod, status: {conditions: [{type: Ready, status: 'True'}]}":                                    {1, 1, true},
		"kind: Pod": {0, 1, false},
		"kind: Job": nil,
	} {
		stored := decode(t, "{"+text+"}")
		assert.Equal(t, want, stored.Readiness(&stored.Status), text)
	}
}

func TestAKindCountsOnlyInItsOwnGroup(t *testing.T) {
	assert.NotNil(t, KindOf("actions.summerwind.dev/v1alpha1", "Runner"))
	assert.Nil(t, KindOf("apps.gitlab.com/v1beta2", "Runner"))
	assert.Nil(t, KindOf("batch.volcano.sh/v1alpha1", KindJob))
}

func TestOnlyAnnotationsThatMatterAreKept(t *testing.T) {
	stored := decode(t, "metadata: {annotations: {runnergate.io/scope: a, Runner-Gate.com/scope: b, example.com/c: [1]}}")
	assert.Equal(t, Annotations{ScopeAnnotation: "a", "Runner-Gate.com/scope": "b"}, stored.Metadata.Annotations)
}

func TestSplitOrdinal(t *testing.T) {
	prefix, ordinal, ok := SplitOrdinal("data-ci-2-10")
	assert.Equal(t, []any{"data-ci-2-", int64(10), true}, []any{prefix, ordinal, ok})
	for _, claim := range []string{"data", "7", "data-", "data-01", "data-+1"} {
		_, _, ok := SplitOrdinal(claim)
		assert.False(t, ok, claim)
	}
}

func TestMountOfIsTheInnermost(t *testing.T) {
	c := Container{Mounts: []Mount{{Name: "inner", MountPath: "/data/a/"}, {Name: "outer", MountPath: "/data"}}}
	assert.Equal(t, "inner", c.MountOf("/data/a/.runner").Name)
	assert.Equal(t, "outer", c.MountOf("/data/ab").Name)
	assert.Nil(t, c.MountOf("/database"))
}
