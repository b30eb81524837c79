package runner

import (
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/object"
)

const (
	giteaImage   = "gitea/act_runner:0.6"
	forgejoImage = "code.forgejo.org/forgejo/runner:12"
	githubImage  = "ghcr.io/actions/actions-runner:2.336.0"
	myoungImage  = "myoung34/github-runner"
)

// envOf reads "A=value B", where a name alone comes from a Secret.
func envOf(text string) []object.EnvVar {
	var env []object.EnvVar
	for entry := range strings.FieldsSeq(text) {
		if name, value, literal := strings.Cut(entry, "="); literal {
			env = append(env, object.EnvVar{Name: name, Value: value})
		} else {
			source := &object.ValueSource{SecretKeyRef: &object.SecretKey{Name: "ci", Key: "token"}}
			env = append(env, object.EnvVar{Name: name, ValueFrom: source})
		}
	}
	return env
}

// running is a container that runs a script or, given none, its image's entrypoint.
func running(image, env, script string) object.Container {
	c := object.Container{Name: "ci", Image: image, Env: envOf(env)}
	if script != "" {
		c.Command, c.Args = []string{"sh", "-c"}, []string{script}
	}
	return c
}

func podOf(containers ...object.Container) *object.Object {
	return &object.Object{APIVersion: "v1", Kind: object.KindPod, Spec: object.Spec{Containers: containers}}
}

func toJSON(t *testing.T, text string) []byte {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return converted
}

func decode(t *testing.T, text string) *object.Stored {
	t.Helper()
	var stored object.Stored
	require.NoError(t, json.Unmarshal(toJSON(t, text), &stored))
	return &stored
}

// podFrom reads a Pod that declares a scope from the members of its spec, in YAML. It has a volume of each kind.
func podFrom(t *testing.T, members string) *Workload {
	t.Helper()
	const head = `{apiVersion: v1, kind: Pod, metadata: {annotations: {runnergate.io/scope: a/b}}, spec: {volumes: [
		{name: data, emptyDir: {}}, {name: secret, secret: {secretName: s}}, {name: files, configMap: {name: c}},
		{name: claim, persistentVolumeClaim: {claimName: c}}], `
	return Read(&decode(t, strings.ReplaceAll(head+members, "\t", " ")+"}}").Object)
}

// readCase reads the last document of a file in testdata/cases.
func readCase(t *testing.T, name string) *Workload {
	t.Helper()
	text, err := os.ReadFile("testdata/cases/" + name + ".yaml")
	require.NoError(t, err)
	documents := strings.Split(string(text), "\n---\n")
	return Read(&decode(t, documents[len(documents)-1]).Object)
}
