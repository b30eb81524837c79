package token

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// SlimPod returns what the sweep needs of a pod, to keep the cache small.
func SlimPod(pod *corev1.Pod) *corev1.Pod {
	slim := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion}}
	declared, ok := pod.Annotations[runner.ScopeAnnotation]
	if !ok {
		return slim
	}
	slim.Annotations = map[string]string{runner.ScopeAnnotation: declared}
	slim.Spec.Containers = []corev1.Container{{Env: references(pod)}}
	slim.Status.Phase = pod.Status.Phase
	if isReady(pod) {
		slim.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	return slim
}

// references returns the variables that come from the token Secret.
func references(pod *corev1.Pod) []corev1.EnvVar {
	var found []corev1.EnvVar
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			for _, env := range containers[i].Env {
				if from := env.ValueFrom; from != nil && from.SecretKeyRef != nil && from.SecretKeyRef.Name == scope.SecretName {
					found = append(found, env)
				}
			}
		}
	}
	return found
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// use is a key that live pods both declare and refer to.
type use struct {
	target  scope.Target
	waiting bool // one of them is not ready, so a container may start at any moment
}

// usesOf leaves grants to its caller. The key's hash says which forge was chosen at admission.
func usesOf(pods []corev1.Pod, forges scope.Directory) map[string]use {
	uses := map[string]use{}
	for i := range pods {
		pod := &pods[i]
		text, declares := pod.Annotations[runner.ScopeAnnotation]
		if !declares || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		declared, _, err := forges.Read(text)
		if err != nil {
			continue
		}
		variables := references(pod)
		for _, f := range forges {
			target := scope.Target{Forge: f.Name, Scope: declared}
			key := target.Key()
			if slices.ContainsFunc(variables, func(env corev1.EnvVar) bool { return env.ValueFrom.SecretKeyRef.Key == key }) {
				uses[key] = use{target: target, waiting: uses[key].waiting || !isReady(pod)}
			}
		}
	}
	return uses
}
