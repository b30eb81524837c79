package rule

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// RegistrationToken gives a new pod a reference to a token that stays fresh.
var RegistrationToken = &Rule{
	ID:      "registration-token",
	Action:  Mutate,
	Needs:   Config,
	Effect:  "given a token",
	Summary: "A new pod with a granted scope gets its token variable pointed at a Secret that runnergate keeps fresh.",
	Why: "A token that was copied into a Secret by hand dies when its repository is re-created, when it is reset or, on GitHub, after an hour. " +
		"The kubelet reads a secretKeyRef at every container start, so renewing the key rescues a crash-looping pod in place. " +
		"Only pods are changed, never templates, and only the container that registers. " +
		"Runners that bring their own identity (ARC, a PAT or App, an offline secret, a uuid and token) are left alone.",
	Example: `annotations:
  runnergate.io/scope: acme/widgets
containers:
  - name: runner
    image: gitea/act_runner:0.2.13   # gets GITEA_RUNNER_REGISTRATION_TOKEN`,
	Fix:   "Nothing needs to change in Git. Keep the runner's own token until its namespace is enforced, and drop it after that.",
	check: checkToken,
}

// WantsToken reports whether the subject's pods are due a token.
func (s *Subject) WantsToken() bool {
	return s.Binding.Declared && s.Binding.Granted && s.Registration.Slot.Found()
}

func checkToken(s *Subject) []Finding {
	if s.Kind != runner.KindPod || !s.WantsToken() || s.movedOutOfGrants() {
		return nil
	}
	slot := s.Registration.Slot
	// The init container goes in last, as it shifts the indexes that the other operations use.
	patch := append(referToKey(slot, s.Binding.Target().Key()), addPreflight(s)...)
	if len(patch) == 0 {
		return nil
	}
	return []Finding{{
		Field:   s.PodField(slot.Field() + ".env"),
		Message: "variable " + strconv.Quote(slot.String()) + " is to take its token for " + s.Binding.where() + " from Secret " + scope.SecretName,
		Remedy:  "A new pod in an enforce namespace gets this. Any other needs a token of its own.",
		Patch:   patch,
	}}
}

// referToKey replaces the variable where it stands, or else puts it first,
// because $(VAR) only sees earlier entries.
func referToKey(slot runner.Slot, key string) []Operation {
	path := "/spec/" + slot.List() + "/" + strconv.Itoa(slot.Index) + "/env"
	variable := corev1.EnvVar{Name: slot.Env, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: scope.SecretName},
		Key:                  key,
	}}}
	env := slot.Container.Env
	if len(env) == 0 {
		return []Operation{{Op: "add", Path: path, Value: []corev1.EnvVar{variable}}}
	}
	if slot.EnvIndex(slot.Env) < 0 {
		return []Operation{{Op: "add", Path: path + "/0", Value: variable}}
	}
	var patch []Operation
	for i, e := range env {
		if e.Name == slot.Env && !refersTo(e, key) {
			patch = append(patch, Operation{Op: "replace", Path: path + "/" + strconv.Itoa(i), Value: variable})
		}
	}
	return patch
}

func refersTo(e runner.EnvVar, key string) bool {
	return e.Value == "" && e.SecretKey() == runner.SecretKey{Name: scope.SecretName, Key: key}
}
