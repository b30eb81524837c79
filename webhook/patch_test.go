package webhook_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/internal/runner"
)

const slotVariable = "GITEA_RUNNER_REGISTRATION_TOKEN"

// A field that no type here knows is put beside every name, and must still be there after the patch.
const unknownField = `"fieldOfTheFuture":[1],`

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomContainers(random *rand.Rand, prefix string) (containers []corev1.Container) {
	for i := range random.IntN(3) {
		containers = append(containers, corev1.Container{
			Name: fmt.Sprint(prefix, i), Image: "docker:dind", Env: randomEnv(random),
		})
	}
	return containers
}

func randomEnv(random *rand.Rand) (env []corev1.EnvVar) {
	for range random.IntN(5) {
		env = append(env, pick(random,
			corev1.EnvVar{Name: slotVariable, Value: "$(A)"},
			corev1.EnvVar{Name: slotVariable, ValueFrom: &corev1.EnvVarSource{
				SecretKeyRef: &corev1.SecretKeySelector{Key: "own"},
			}},
			corev1.EnvVar{Name: "A", Value: `~0/"<\`},
			corev1.EnvVar{Name: "EMPTY"},
		))
	}
	return env
}

func randomPod(random *rand.Rand) corev1.PodTemplateSpec {
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Name: "runner", Annotations: map[string]string{
			"runnergate.io/scope": "acme/widgets", "runnergate.io/token-env": "runner/" + slotVariable,
		}},
		Spec: corev1.PodSpec{
			InitContainers: randomContainers(random, "init"),
			Containers:     randomContainers(random, "side"),
			Volumes: []corev1.Volume{{Name: "state", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "state"},
			}}},
		},
	}
	if random.IntN(2) == 0 {
		pod.Annotations["runnergate.io/state-file"] = "/data/.runner"
	}
	list := pick(random, &pod.Spec.InitContainers, &pod.Spec.Containers)
	*list = slices.Insert(*list, random.IntN(len(*list)+1), corev1.Container{
		Name: "runner", Image: "gitea/act_runner", Env: randomEnv(random),
		VolumeMounts: []corev1.VolumeMount{{Name: "state", MountPath: "/data"}},
	})
	return pod
}

// mutate returns the object as patched, having checked that a second review changes nothing.
func mutate[T any](t *testing.T, a *standalone, object *T) (patched *T, text string) {
	review := func(object []byte) []byte {
		body := `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",` +
			`"request":{"uid":"u","namespace":"ci","operation":"CREATE","object":` + string(object) + `}}`
		return answerOf(t, post(a, "/mutate/enforce", []byte(body))).Patch
	}
	known, err := json.Marshal(object)
	require.NoError(t, err)
	before := []byte(strings.ReplaceAll(string(known), `"image":`, unknownField+`"image":`))
	operations := review(before)
	require.Equal(t, operations, review(before), "the patch is deterministic")
	patch, err := jsonpatch.DecodePatch(operations)
	require.NoError(t, err)
	after, err := patch.Apply(before)
	require.NoError(t, err)
	require.Empty(t, review(after), "the patch is idempotent")
	require.Equal(t, strings.Count(string(before), unknownField), strings.Count(string(after), unknownField))
	patched = new(T)
	require.NoError(t, json.Unmarshal(after, patched))
	return patched, string(before)
}

// withoutSlot returns the slot's entries, and removes them and the preflight container.
func withoutSlot(pod *corev1.PodSpec) (slot []corev1.EnvVar) {
	isPreflight := func(c corev1.Container) bool { return c.Name == runner.PreflightContainer }
	pod.InitContainers = append([]corev1.Container(nil), slices.DeleteFunc(pod.InitContainers, isPreflight)...)
	for _, list := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		if i := slices.IndexFunc(list, func(c corev1.Container) bool { return c.Name == "runner" }); i >= 0 {
			var others []corev1.EnvVar
			for _, env := range list[i].Env {
				if env.Name == slotVariable {
					slot = append(slot, env)
				} else {
					others = append(others, env)
				}
			}
			list[i].Env = others
		}
	}
	return slot
}

func TestAnyPatchAppliesIsIdempotentAndChangesNothingElse(t *testing.T) {
	a, random := newStandalone(t), rand.New(rand.NewPCG(1, 2))
	for range 300 {
		template := randomPod(random)
		kind := metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}
		deployment := &appsv1.Deployment{TypeMeta: kind, Spec: appsv1.DeploymentSpec{
			Template: template,
			Strategy: appsv1.DeploymentStrategy{
				Type:          pick(random, appsv1.RecreateDeploymentStrategyType, "RollingUpdate", ""),
				RollingUpdate: &appsv1.RollingUpdateDeployment{},
			},
		}}
		switched, input := mutate(t, a, deployment)
		deployment.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		require.Equal(t, deployment, switched, input)

		pod := &corev1.Pod{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec,
		}
		injected, input := mutate(t, a, pod)
		_, wantsPreflight := pod.Annotations["runnergate.io/state-file"]
		require.Equal(t, wantsPreflight,
			len(injected.Spec.InitContainers) > 0 && injected.Spec.InitContainers[0].Name == runner.PreflightContainer, input)
		was, now := withoutSlot(&pod.Spec), withoutSlot(&injected.Spec)
		require.Equal(t, pod, injected, input)
		require.Len(t, now, max(len(was), 1), input)
		for _, env := range now {
			require.Equal(t, "runnergate-tokens", env.ValueFrom.SecretKeyRef.Name, input)
			require.Empty(t, env.Value, input)
		}
	}
}
