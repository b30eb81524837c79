package inject

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

// WantsPreflight reports whether the subject is a pod that asks for the init container and does not have it yet.
func WantsPreflight(s *facts.Subject) bool {
	_, asks := s.Annotations[object.StateFileAnnotation]
	return asks && s.Kind == object.KindPod && s.WantsToken() && s.Config.PreflightImage != "" &&
		!slices.ContainsFunc(s.Pod.InitContainers, isPreflight)
}

func isPreflight(c object.Container) bool { return c.Name == runner.PreflightContainer }

// Preflight adds the init container that moves a dead state file aside,
// if the pod wants it and can have it. It shifts the other init containers.
func Preflight(s *facts.Subject) []Operation {
	if !WantsPreflight(s) {
		return nil
	}
	state, err := s.AnnotatedStateMount()
	if err != nil {
		return nil
	}
	env, m := state.Env, state.Mount
	if s.PreflightCA != "" {
		env = append(env, corev1.EnvVar{Name: "RUNNERGATE_FORGE_CA", Value: s.PreflightCA})
	}
	mount := corev1.VolumeMount{Name: m.Name, MountPath: m.MountPath, SubPath: m.SubPath, SubPathExpr: m.SubPathExpr}
	return prepend("/spec/initContainers", len(s.Pod.InitContainers), initContainer{
		Resources: json.RawMessage(state.Container.Resources),
		Container: corev1.Container{
			Name: runner.PreflightContainer, Image: s.Config.PreflightImage, Args: preflightArgs(s, state.File), Env: env,
			VolumeMounts: []corev1.VolumeMount{mount}, SecurityContext: preflightSecurity(s, state.Container),
		},
	})
}

type initContainer struct {
	corev1.Container
	// The runner's own resources fit any quota or LimitRange, keep the pod's QoS class and reserve nothing more.
	Resources json.RawMessage `json:"resources,omitempty"`
}

func preflightArgs(s *facts.Subject, file string) []string {
	escape := strings.NewReplacer("$", "$$").Replace // from the kubelet's $(VAR)
	own := s.Binding.Forge
	args := []string{"preflight", "--state-file", escape(file), "--forge-url", own.URL}
	for _, alias := range append(slices.Clone(own.Addresses[1:]), s.Forge.Address) {
		if url := "https://" + alias.String(); !alias.IsZero() && alias != own.Addresses[0] && !slices.Contains(args, url) {
			args = append(args, "--forge-url", escape(url))
		}
	}
	return args
}

// preflightSecurity runs as the runner does, since only its user can rename its file.
func preflightSecurity(s *facts.Subject, c object.Placed) *corev1.SecurityContext {
	const rootlessUID = 1000 // the user of the Forgejo image and of Gitea's rootless one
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
