package cluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

// rootOf adds the objects to the first of them.
func rootOf(t *testing.T, manifests ...string) *Root {
	r := &Root{}
	for _, manifest := range manifests {
		text, err := yaml.YAMLToJSON([]byte(manifest))
		require.NoError(t, err)
		var stored object.Stored
		require.NoError(t, json.Unmarshal(text, &stored))
		if r.Workload == nil {
			r.Workload = runner.Read(&stored.Object)
		}
		r.add(&stored, time.Now())
	}
	require.Len(t, r.Pods, 1)
	return r
}

func TestAPodShowsThatItsTemplateNamedAnotherScope(t *testing.T) {
	template := func(declared, written string) string {
		if declared != "" {
			declared = "runnergate.io/scope: " + declared
		}
		if written != "" {
			written = "{name: REPO_URL, value: 'https://github.com/" + written + "'}"
		}
		return fmt.Sprintf(`metadata: {uid: pod, annotations: {%s}},
			spec: {containers: [{name: r, image: myoung34/github-runner, env: [%s]}]}`, declared, written)
	}
	for _, c := range []struct {
		was, is string
		want    bool
	}{
		{template("acme/a", ""), template("acme/b", ""), true},
		{template("", ""), template("acme/b", ""), true},
		{template("", "acme/a"), template("", "acme/b"), true},
		{template("", "acme/a"), template("acme/b", "acme/b"), true},
		{template("Acme/B", ""), template("acme/b", ""), false},
		{template("", "acme/b"), template("acme/b", "acme/b"), false},
		{template("acme/a", ""), template("", ""), false},
	} {
		r := rootOf(t, "{apiVersion: apps/v1, kind: Deployment, spec: {template: {"+c.is+"}}}",
			"{apiVersion: v1, kind: Pod, "+c.was+"}")
		assert.Equal(t, c.want, r.Pods[0].EarlierScope, c)
	}
}

func TestAPodShowsThatItsTemplateNamedAnotherForge(t *testing.T) {
	template := func(name, url string) string {
		return fmt.Sprintf(`metadata: {uid: pod, annotations: {runnergate.io/scope: acme/a, runnergate.io/forge: '%s'}},
			spec: {containers: [{name: r, image: gitea/act_runner, env: [{name: GITEA_INSTANCE_URL, value: '%s'}]}]}`,
			name, url)
	}
	for _, c := range []struct {
		was, is string
		want    bool
	}{
		{template("", "https://old.example.com"), template("", "https://new.example.com"), true},
		{template("old", ""), template("new", ""), true},
		{template("Home", "https://Forge.example.com:443/"), template("home", "https://forge.example.com"), false},
		{template("", ""), template("home", "https://forge.example.com"), false},
	} {
		r := rootOf(t, "{apiVersion: apps/v1, kind: StatefulSet, spec: {template: {"+c.is+"}}}",
			"{apiVersion: v1, kind: Pod, "+c.was+"}")
		assert.Equal(t, c.want, r.Pods[0].EarlierScope, c)
	}
}

func TestAnARCPodHasTheScopeOfItsOwner(t *testing.T) {
	const group = "{apiVersion: actions.summerwind.dev/v1alpha1, "
	for was, want := range map[string]bool{"acme/a": true, "acme/b": false} {
		r := rootOf(t, group+"kind: RunnerDeployment, spec: {template: {spec: {repository: acme/b}}}}",
			group+"kind: Runner, metadata: {uid: owner}, spec: {repository: "+was+"}}",
			"{apiVersion: v1, kind: Pod, metadata: {uid: pod, ownerReferences: [{uid: owner, controller: true}]}}")
		assert.Equal(t, want, r.Pods[0].EarlierScope, was)
	}
}
