package rule

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"runnergate.io/runnergate/internal/runner"
)

// PreflightContainer is the name of the init container that heals a dead state file.
const PreflightContainer = "runnergate-preflight"

// rootlessUID is the user of the Forgejo image and of Gitea's rootless one.
const rootlessUID = 1000

// stateMount is the state file, and the container and mount that hold it.
type stateMount struct {
	file      string
	container runner.Placed
	mount     *runner.Mount
	env       []corev1.EnvVar // what the mount's subPathExpr uses
}

var errWindows = errors.New("has no effect on a Windows pod, as the init container is for Linux")

func annotatedStateVolume(s *Subject) (stateMount, error) {
	file, _ := s.Annotations.Get(runner.StateFileAnnotation)
	return stateVolume(s, file)
}

// stateVolume finds the mount that holds a state file. Its errors complete a sentence about the annotation.
func stateVolume(s *Subject, file string) (stateMount, error) {
	switch {
	case s.Pod.OS.Name == "windows" || s.Pod.NodeSelector.OS == "windows":
		return stateMount{}, errWindows
	case !path.IsAbs(file) || strings.HasSuffix(file, "/"):
		return stateMount{}, errors.New("must be the absolute path of a file")
	case !s.DeclaresScope():
		return stateMount{}, errors.New("needs " + runner.ScopeAnnotation + " beside it")
	case s.Flavor.ForGitHub():
		return stateMount{}, errors.New("is for Gitea and Forgejo runners only")
	case s.Registration.Need == runner.NeedsNone:
		return stateMount{}, errors.New("is for runners that register with a token from runnergate")
	}
	file = path.Clean(file)
	for _, c := range s.RunnerContainers() {
		m := c.MountOf(file)
		if m == nil || m.ReadOnly || path.Clean(m.MountPath) == file {
			continue
		}
		env, complete := subPathVariables(c, m)
		if !complete {
			return stateMount{}, errors.New("lies on a mount whose subPathExpr uses more than plain values and pod fields")
		}
		return stateMount{file: file, container: c, mount: m, env: env}, nil
	}
	return stateMount{}, errors.New("does not lie in a folder that the runner mounts writable")
}

func hasPreflight(pod *runner.Spec) bool {
	return slices.ContainsFunc(pod.InitContainers, func(c runner.Container) bool { return c.Name == PreflightContainer })
}

// WantsPreflight reports whether the subject is a pod that asks for the init container and has yet to get it.
func (s *Subject) WantsPreflight() bool {
	_, asks := s.Annotations[runner.StateFileAnnotation]
	return asks && s.Kind == runner.KindPod && s.WantsToken() && s.Preflight.Image != "" && !hasPreflight(s.Pod)
}

func addPreflight(s *Subject) []Operation {
	if !s.WantsPreflight() {
		return nil
	}
	state, err := annotatedStateVolume(s)
	if err != nil {
		return nil
	}
	container := preflightContainer(s, state)
	if len(s.Pod.InitContainers) == 0 {
		return []Operation{{Op: "add", Path: "/spec/initContainers", Value: []initContainer{container}}}
	}
	return []Operation{{Op: "add", Path: "/spec/initContainers/0", Value: container}}
}

// initContainer takes its resources verbatim from the runner.
type initContainer struct {
	corev1.Container
	// The runner's own figures fit any quota or LimitRange, keep the pod's QoS class and reserve nothing more.
	Resources json.RawMessage `json:"resources,omitempty"`
}

func preflightContainer(s *Subject, state stateMount) initContainer {
	forge := s.Binding.Forge
	args := []string{"preflight", "--state-file", noExpansion(state.file), "--forge-url", forge.URL}
	for _, alias := range append(slices.Clone(forge.Addresses[1:]), s.Forge.Address) {
		if url := "https://" + alias.String(); !alias.IsZero() && alias != forge.Addresses[0] && !slices.Contains(args, url) {
			args = append(args, "--forge-url", noExpansion(url))
		}
	}
	env := state.env
	if ca := s.Preflight.CA; ca != "" {
		env = append(env, corev1.EnvVar{Name: "RUNNERGATE_FORGE_CA", Value: ca})
	}
	m := state.mount
	return initContainer{
		Resources: json.RawMessage(state.container.Resources),
		Container: corev1.Container{
			Name:            PreflightContainer,
			Image:           s.Preflight.Image,
			Args:            args,
			Env:             env,
			VolumeMounts:    []corev1.VolumeMount{{Name: m.Name, MountPath: m.MountPath, SubPath: m.SubPath, SubPathExpr: m.SubPathExpr}},
			SecurityContext: preflightSecurity(s, state.container),
		},
	}
}

func noExpansion(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// subPathVariables copies the variables without which the mount would fail, and the pod with it.
func subPathVariables(c runner.Placed, m *runner.Mount) (env []corev1.EnvVar, complete bool) {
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
				return nil, false
			}
			copied.ValueFrom = &corev1.EnvVarSource{FieldRef: e.ValueFrom.FieldRef}
		}
		env = slices.Insert(env, 0, copied)
	}
	return env, !strings.Contains(wanted, "$(")
}

// preflightSecurity runs as the runner does, since only its user can rename its file.
func preflightSecurity(s *Subject, c runner.Placed) *corev1.SecurityContext {
	pod := s.Pod.Security
	uid := cmp.Or(c.Security.RunAsUser, pod.RunAsUser)
	if uid == nil {
		nonRoot := ptr.Deref(cmp.Or(c.Security.RunAsNonRoot, pod.RunAsNonRoot), false)
		uid = new(int64)
		if nonRoot || s.Flavor == runner.Forgejo || strings.Contains(c.Tag(), "rootless") {
			*uid = rootlessUID
		}
	}
	return &corev1.SecurityContext{
		RunAsUser:                uid,
		RunAsGroup:               cmp.Or(c.Security.RunAsGroup, pod.RunAsGroup),
		RunAsNonRoot:             new(*uid != 0),
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}
