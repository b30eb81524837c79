// Package inject builds the JSON patches that runnergate makes.
package inject

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// Recreate replaces the whole strategy, because the API server refuses Recreate beside a defaulted rollingUpdate.
func Recreate() []Operation {
	strategy := appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	return []Operation{{Op: "add", Path: "/spec/strategy", Value: strategy}}
}

// Token points a pod's variable at a key of the token Secret. It replaces the
// variable where it stands, or else puts it first, because $(VAR) only sees earlier entries.
func Token(slot runner.Slot, key string, optional bool) []Operation {
	wanted := object.SecretKey{Name: scope.SecretName, Key: key, Optional: optional}
	reference := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: wanted.Name}, Key: key}
	if optional {
		reference.Optional = new(true)
	}
	variable := corev1.EnvVar{Name: slot.Env, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: reference}}
	path := "/spec/" + slot.List() + "/" + strconv.Itoa(slot.Index) + "/env"
	if slot.EnvIndex(slot.Env) < 0 {
		return prepend(path, len(slot.Container.Env), variable)
	}
	var patch []Operation
	for i, e := range slot.Container.Env {
		if e.Name == slot.Env && (e.Value != "" || e.SecretKey() != wanted) {
			patch = append(patch, Operation{Op: "replace", Path: path + "/" + strconv.Itoa(i), Value: variable})
		}
	}
	return patch
}

// prepend adds an item at the start of a list, which may be absent if it is empty.
func prepend[T any](path string, length int, item T) []Operation {
	if length == 0 {
		return []Operation{{Op: "add", Path: path, Value: []T{item}}}
	}
	return []Operation{{Op: "add", Path: path + "/0", Value: item}}
}
