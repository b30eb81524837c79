package facts

import (
	"errors"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

// StateMount is a runner's state file, and the container and mount that hold it.
type StateMount struct {
	File      string
	Container object.Placed
	Mount     *object.Mount
	Env       []corev1.EnvVar // the variables that the mount's subPathExpr uses
}

// Why a pod is not given the preflight container, although its annotation may be right.
var (
	ErrWindows        = errors.New("has no effect on a Windows pod, as the init container is for Linux")
	ErrUnsureOfTokens = errors.New("has no effect until " + object.TokenEnvAnnotation + " says where the token goes")
)

// AnnotatedStateMount is StateMountOf for the file that the state-file annotation names.
func (s *Subject) AnnotatedStateMount() (StateMount, error) {
	file, _ := s.Annotations.Get(object.StateFileAnnotation)
	return s.StateMountOf(file)
}

// StateMountOf finds the mount in which preflight could move a state file.
// Its errors complete a sentence about the state-file annotation.
func (s *Subject) StateMountOf(file string) (StateMount, error) {
	switch {
	case s.Pod.OS.Name == "windows" || s.Pod.NodeSelector.OS == "windows":
		return StateMount{}, ErrWindows
	case !path.IsAbs(file) || strings.HasSuffix(file, "/"):
		return StateMount{}, errors.New("must be the absolute path of a file")
	case !s.DeclaresScope():
		return StateMount{}, errors.New("needs " + object.ScopeAnnotation + " beside it")
	case s.Flavor.ForGitHub():
		return StateMount{}, errors.New("is for Gitea and Forgejo runners only")
	case s.Registration.Need == runner.NeedsNone && s.Registration.Reason != "":
		return StateMount{}, ErrUnsureOfTokens
	case s.Registration.Need == runner.NeedsNone:
		return StateMount{}, errors.New("is for runners that register with a token from runnergate")
	}
	file = path.Clean(file)
	for _, c := range s.RunnerContainers() {
		if m := c.MountOf(file); m != nil && !m.ReadOnly && path.Clean(m.MountPath) != file {
			env, err := subPathVariables(c, m)
			return StateMount{File: file, Container: c, Mount: m, Env: env}, err
		}
	}
	return StateMount{}, errors.New("does not lie in a directory that the runner mounts writable")
}

var errSubPath = errors.New("lies on a mount whose subPathExpr uses more than plain values and pod fields")

// subPathVariables copies the variables without which the mount would fail, and the pod with it.
func subPathVariables(c object.Placed, m *object.Mount) (env []corev1.EnvVar, err error) {
	wanted := m.SubPathExpr
	for _, e := range slices.Backward(c.Env) {
		reference := "$(" + e.Name + ")"
		if !strings.Contains(wanted, reference) {
			continue
		}
		wanted = strings.ReplaceAll(wanted, reference, "") + e.Value
		copied := corev1.EnvVar{Name: e.Name, Value: e.Value}
		if e.ValueFrom != nil {
			if e.ValueFrom.FieldRef == nil {
				return nil, errSubPath
			}
			copied.ValueFrom = &corev1.EnvVarSource{FieldRef: e.ValueFrom.FieldRef}
		}
		env = slices.Insert(env, 0, copied)
	}
	if strings.Contains(wanted, "$(") {
		return nil, errSubPath
	}
	return env, nil
}

// LastingStateFile returns the runner's state file if that is on a volume which outlasts the pod, or "".
func (s *Subject) LastingStateFile() string {
	for _, c := range s.RunnerContainers() {
		file := s.StateFile(c.Container)
		if s.Flavor.ForGitHub() {
			file = savedConfiguration(c)
		}
		if m := c.MountOf(file); file != "" && m != nil && !s.IsScratch(m.Name) {
			return file
		}
	}
	return ""
}

// savedConfiguration returns the copy of .runner that myoung34's image restores at each start, or "".
func savedConfiguration(c object.Placed) string {
	if i := c.EnvIndex("CONFIGURED_ACTIONS_RUNNER_FILES_DIR"); i >= 0 && path.IsAbs(c.Env[i].Value) {
		return path.Join(c.Env[i].Value, ".runner")
	}
	return ""
}

// MayKeepIdentity reports whether a new pod may find the identity of an earlier one.
func (s *Subject) MayKeepIdentity() bool {
	return s.LastingStateFile() != "" || slices.ContainsFunc(s.RunnerContainers(), func(c object.Placed) bool {
		// A script, a config file or another image can keep it on any claim.
		anywhere := len(c.Command)+len(c.Args) > 0 || s.StateUncertain || s.Flavor != runner.Gitea
		return anywhere && slices.ContainsFunc(c.Mounts, s.outlastsPod)
	})
}

// outlastsPod counts a mount as lasting unless its volume is known to be new in each pod, or to be read-only.
// A StatefulSet's own claims are not among the pod's volumes.
func (s *Subject) outlastsPod(m object.Mount) bool {
	i := slices.IndexFunc(s.Pod.Volumes, func(v object.Volume) bool { return v.Name == m.Name })
	if i < 0 || s.Pod.Volumes[i].Claim != nil {
		return true
	}
	v := s.Pod.Volumes[i]
	isFilled := v.Secret != nil || v.ConfigMap != nil || v.Projected != nil || v.DownwardAPI != nil
	return !m.ReadOnly && !isFilled && !s.IsScratch(m.Name) && !strings.HasSuffix(m.MountPath, ".sock")
}
