package rule

import (
	"slices"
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
		"Runners that bring their own identity (ARC, a PAT or App, an offline secret, a uuid and token) are left alone. " +
		"If no key can be written, a pod keeps a token of its own, and one that may be registered already does not wait.",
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
	if s.Kind != runner.KindPod || !s.WantsToken() || s.movedOutOfGrants() || s.keepsOwnToken() {
		return nil
	}
	slot := s.Registration.Slot
	// The init container goes in last, as it shifts the indexes that the other operations use.
	patch := append(referToKey(slot, s.Binding.Target().Key(), s.startsWithoutKey()), addPreflight(s)...)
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
func referToKey(slot runner.Slot, key string, optional bool) []Operation {
	path := "/spec/" + slot.List() + "/" + strconv.Itoa(slot.Index) + "/env"
	variable := corev1.EnvVar{Name: slot.Env, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: scope.SecretName},
		Key:                  key,
	}}}
	if optional {
		variable.ValueFrom.SecretKeyRef.Optional = &optional
	}
	env := slot.Container.Env
	if len(env) == 0 {
		return []Operation{{Op: "add", Path: path, Value: []corev1.EnvVar{variable}}}
	}
	if slot.EnvIndex(slot.Env) < 0 {
		return []Operation{{Op: "add", Path: path + "/0", Value: variable}}
	}
	var patch []Operation
	wanted := runner.SecretKey{Name: scope.SecretName, Key: key, Optional: optional}
	for i, e := range env {
		if e.Name == slot.Env && (e.Value != "" || e.SecretKey() != wanted) {
			patch = append(patch, Operation{Op: "replace", Path: path + "/" + strconv.Itoa(i), Value: variable})
		}
	}
	return patch
}

// keepsOwnToken reports whether the pod is better off with the token in its manifest, as it can be given no other.
func (s *Subject) keepsOwnToken() bool {
	slot := s.Registration.Slot
	return s.KeyError != nil && slot.Sets(slot.Env, slot.Env+"_FILE") &&
		!slices.ContainsFunc(slot.Container.Env, func(e runner.EnvVar) bool {
			return e.Name == slot.Env && e.SecretKey().Name == scope.SecretName
		})
}

// startsWithoutKey reports whether a pod whose key is absent may have a token from envFrom, or be registered already.
func (s *Subject) startsWithoutKey() bool {
	return s.KeyError != nil && (len(s.Registration.Slot.EnvFrom) > 0 || s.mayKeepIdentity())
}

// mayKeepIdentity reports whether the runner's identity may be on a volume that outlasts the pod.
func (s *Subject) mayKeepIdentity() bool {
	return slices.ContainsFunc(s.RunnerContainers(), func(c runner.Placed) bool {
		if m := c.MountOf(s.StateFile(c.Container)); m != nil && !s.IsScratch(m.Name) {
			return true
		}
		// A script, a config file or another image can keep it anywhere.
		anywhere := len(c.Command)+len(c.Args) > 0 || c.Sets("CONFIG_FILE") || s.Flavor != runner.Gitea
		return anywhere && slices.ContainsFunc(s.Pod.Volumes, func(v runner.Volume) bool {
			return v.Claim != nil && c.Uses(v.Name)
		})
	})
}
