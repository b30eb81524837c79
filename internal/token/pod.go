package token

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/slim"
)

// Pod is what the sweep needs of a pod. The leader holds one for every pod in the cluster.
type Pod struct {
	slim.Meta
	scope string   // as declared
	keys  []string // that it refers to, while it has not finished
	ready bool
}

// PodOf reduces a pod.
func PodOf(pod *corev1.Pod) *Pod {
	p := &Pod{Meta: slim.MetaOf(pod), scope: slim.Shared(pod.Annotations[runner.ScopeAnnotation]), ready: isReady(pod)}
	if p.scope == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return p
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, env := range container.Env {
			if from := env.ValueFrom; from != nil && from.SecretKeyRef != nil && from.SecretKeyRef.Name == scope.SecretName {
				p.keys = append(p.keys, slim.Shared(from.SecretKeyRef.Key))
			}
		}
	}
	return p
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
func usesOf(pods []*Pod, forges scope.Directory) map[string]use {
	uses := map[string]use{}
	for _, pod := range pods {
		declared, _, err := forges.Read(pod.scope)
		if err != nil {
			continue
		}
		for _, f := range forges {
			target := scope.Target{Forge: f.Name, Scope: declared}
			if key := target.Key(); slices.Contains(pod.keys, key) {
				uses[key] = use{target: target, waiting: uses[key].waiting || !pod.ready}
			}
		}
	}
	return uses
}
