package runner

import (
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
			env = append(env, object.EnvVar{Name: name, ValueFrom: &object.ValueSource{SecretKeyRef: &object.SecretKey{Name: "ci", Key: "token"}}})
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

func podOf(containers ...Container) *object.Object {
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
