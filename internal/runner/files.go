package runner

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// Files gives the ConfigMaps and Secrets of a workload's namespace. Both methods return nil for an unknown name.
type Files interface {
	ConfigMap(name string) map[string]string
	SecretKeys(name string) []string
}

// ReadWith is Read with the scripts, variables and key names that files holds. The webhook
// cannot see those, so use the result for advice only: its env fields do not match the manifest's.
func ReadWith(o *object.Object, files Files) *Workload { return read(o, files) }

// SuggestedTokenEnv returns the value for the token-env annotation, or "" if that is not certain.
func (w *Workload) SuggestedTokenEnv() string {
	switch r := w.Registration; {
	case w.readsNoToken():
		return ""
	case r.tokenInFile, r.Reason == "" && r.Need == NeedsNone:
		return "none"
	case r.Reason == "" && r.Slot.Found():
		return r.Slot.String()
	}
	return ""
}

// TokenSummary says in one clause, which is safe to print, where the token goes or why the runner gets none.
func (w *Workload) TokenSummary() string {
	_, annotated := w.Annotations[object.TokenEnvAnnotation]
	switch r := w.Registration; {
	case w.Flavor.IsARC():
		return "no token: ARC supplies its identity"
	case w.readsNoToken():
		return "no token: " + w.never.Reason
	case r.Invalid != nil:
		return "no token: the token-env annotation is invalid"
	case r.Slot.Found() && !w.DeclaresScope():
		return clause("no token until a scope is declared, then in %s", r.Slot.String())
	case r.Slot.Found():
		return clause("runnergate would put a token in %s", r.Slot.String())
	case annotated:
		return "no token: token-env is none"
	default:
		return "no token: " + cmp.Or(r.Reason, "it has its own identity")
	}
}

// readsNoToken reports whether the runner lacks an identity, and nothing in the pod would register with a token.
func (w *Workload) readsNoToken() bool {
	hasOwnIdentity := w.Registration.Need == NeedsNone && w.Registration.Reason == ""
	return w.never.Reason != "" && !w.registers && !hasOwnIdentity
}

// withEnvFrom returns a copy of a container in which env has the variables of each envFrom source that files holds.
func withEnvFrom(c object.Container, files Files) *object.Container {
	var env []object.EnvVar
	var unresolved []object.EnvSource
	for i, source := range c.EnvFrom {
		before := len(env)
		if i < maxCommands {
			env = append(env, variablesOf(source, files)...)
		}
		if len(env) == before {
			unresolved = append(unresolved, source)
		}
	}
	c.Env, c.EnvFrom = append(env, c.Env...), unresolved
	return &c
}

func variablesOf(source object.EnvSource, files Files) (env []object.EnvVar) {
	if source.SecretRef != nil {
		for _, key := range files.SecretKeys(source.SecretRef.Name) {
			from := &object.ValueSource{SecretKeyRef: &object.SecretKey{Name: source.SecretRef.Name, Key: key}}
			env = append(env, object.EnvVar{Name: source.Prefix + key, ValueFrom: from})
		}
	}
	if source.ConfigMapRef != nil {
		data := files.ConfigMap(source.ConfigMapRef.Name)
		for _, key := range slices.Sorted(maps.Keys(data)) {
			env = append(env, object.EnvVar{Name: source.Prefix + key, Value: data[key]})
		}
	}
	return env
}

// mountedFile returns the text of a file that a container mounts from a ConfigMap, or "".
func (a *analysis) mountedFile(c *container, files Files, file string) string {
	if !path.IsAbs(file) {
		file = path.Join(c.WorkingDir, file)
	}
	mount := c.MountOf(file)
	if mount == nil || !path.IsAbs(file) {
		return ""
	}
	name := path.Join(mount.SubPath, strings.TrimPrefix(strings.TrimPrefix(file, path.Clean(mount.MountPath)), "/"))
	i := slices.IndexFunc(a.Pod.Volumes, func(v object.Volume) bool { return v.Name == mount.Name })
	if i < 0 {
		return ""
	}
	for _, source := range a.Pod.Volumes[i].ConfigMaps() {
		if text := files.ConfigMap(source.Name)[source.KeyOf(name)]; text != "" {
			return strings.TrimPrefix(text, "\ufeff")
		}
	}
	return ""
}

// TokenInValues is the field of a scale set that stands for github_token in its chart's values.
const TokenInValues = "spec.githubConfigSecret.github_token"

// MarkTokenInValues records that the Helm values which a scale set was rendered from spell out its token.
func (w *Workload) MarkTokenInValues() {
	if w.Kind == object.KindScaleSet {
		w.literalToken = TokenInValues
	}
}
