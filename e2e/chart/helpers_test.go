package chart_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/e2e/chart"
	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/testbed/tools"
)

// manifests holds YAML documents by "Kind/name".
type manifests map[string]string

func render(t *testing.T, values string, flags ...string) manifests {
	t.Helper()
	text, err := chart.Render(values, flags...)
	require.NoError(t, err)
	return split(t, text)
}

func split(t *testing.T, text string) manifests {
	t.Helper()
	all := manifests{}
	for document := range strings.SplitSeq(text, "\n---\n") {
		var object metav1.PartialObjectMetadata
		require.NoError(t, yaml.Unmarshal([]byte(document), &object))
		if object.Kind != "" {
			all[object.Kind+"/"+object.Name] = document
		}
	}
	return all
}

// decode fails on a field that the type does not have.
func decode[T any](t *testing.T, all manifests, name string) T {
	t.Helper()
	require.Contains(t, all, name)
	var object T
	require.NoError(t, yaml.UnmarshalStrict([]byte(all[name]), &object))
	return object
}

func podTemplate(t *testing.T, all manifests) corev1.PodTemplateSpec {
	t.Helper()
	return decode[appsv1.Deployment](t, all, "Deployment/runnergate").Spec.Template
}

func volume(t *testing.T, all manifests, name string) corev1.Volume {
	t.Helper()
	for _, v := range podTemplate(t, all).Spec.Volumes {
		if v.Name == name {
			return v
		}
	}
	require.FailNow(t, "no volume named "+name)
	return corev1.Volume{}
}

// serverConfig reads the mounted configuration as the server does.
func serverConfig(t *testing.T, all manifests) *config.Config {
	t.Helper()
	mounted := decode[corev1.ConfigMap](t, all, "ConfigMap/"+volume(t, all, "config").ConfigMap.Name)
	cfg, err := config.Parse([]byte(mounted.Data["config.yaml"]))
	require.NoError(t, err)
	return cfg
}

func run(t *testing.T, tool string, args ...string) string {
	t.Helper()
	program, err := tools.Path(tool)
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}
