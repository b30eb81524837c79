package adopt

import (
	"path"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/object"
)

// patchDocument is a strategic merge patch. For a custom kind it has no lists, so it is a merge patch too.
// It has no namespace, since charts and kustomize bases often have none.
type patchDocument struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string            `json:"name"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec patchSpec `json:"spec,omitzero"`
}

type patchSpec struct {
	Template     *corev1ac.PodTemplateSpecApplyConfiguration `json:"template,omitempty"`
	JobTargetRef *patchSpec                                  `json:"jobTargetRef,omitempty"`
	JobTemplate  *patchJob                                   `json:"jobTemplate,omitempty"`
	Strategy     *patchStrategy                              `json:"strategy,omitempty"`
	Rollout      *patchRollout                               `json:"rollout,omitempty"`
}

type (
	patchJob struct {
		Spec patchSpec `json:"spec"`
	}
	patchStrategy struct {
		Type          appsv1.DeploymentStrategyType `json:"type"`
		RollingUpdate *struct{}                     `json:"rollingUpdate"` // null, which removes it
	}
	patchRollout struct {
		Strategy string `json:"strategy"`
	}
)

func (w *workload) patchYAML() ([]byte, error) {
	document := patchDocument{APIVersion: w.APIVersion, Kind: w.Kind}
	document.Metadata.Name = w.Metadata.Name
	switch spec := (patchSpec{Template: w.patch.template()}); {
	case spec.Template == nil:
	case !w.HasTemplate():
		document.Metadata.Annotations = w.patch.annotations
	case w.Spec.JobTemplate != nil:
		document.Spec.JobTemplate = &patchJob{spec}
	case w.Spec.JobTargetRef != nil:
		document.Spec.JobTargetRef = &spec
	default:
		document.Spec = spec
	}
	if w.patch.recreate {
		document.Spec.Strategy = &patchStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	}
	if w.patch.gradual {
		document.Spec.Rollout = &patchRollout{"gradual"}
	}
	return yaml.Marshal(document)
}

func (p *patch) template() *corev1ac.PodTemplateSpecApplyConfiguration {
	if len(p.annotations) == 0 && p.finish == nil {
		return nil
	}
	template := corev1ac.PodTemplateSpec().WithAnnotations(p.annotations)
	if p.finish == nil {
		return template
	}
	container := corev1ac.Container().WithName(p.finish.container).
		WithEnv(corev1ac.EnvVar().WithName(p.finish.variable).WithValue(p.finish.value))
	pod := corev1ac.PodSpec().WithTerminationGracePeriodSeconds(graceSeconds)
	if p.finish.value == configFile {
		// Gitea's runner has the setting only in its config file. An annotation holds that, so one patch is enough.
		const name = configName
		template.WithAnnotations(map[string]string{name: "runner:\n  shutdown_timeout: 59m\n"})
		container.WithVolumeMounts(corev1ac.VolumeMount().WithName(name).WithMountPath(path.Dir(configFile)))
		pod.WithVolumes(corev1ac.Volume().WithName(name).WithDownwardAPI(corev1ac.DownwardAPIVolumeSource().WithItems(
			corev1ac.DownwardAPIVolumeFile().WithPath(path.Base(configFile)).
				WithFieldRef(corev1ac.ObjectFieldSelector().WithFieldPath("metadata.annotations['" + name + "']")))))
	}
	return template.WithSpec(pod.WithContainers(container))
}

// summary lists what the patch sets.
func (p *patch) summary() string {
	var parts []string
	for _, key := range object.PodAnnotations {
		if _, set := p.annotations[key]; set {
			parts = append(parts, path.Base(key))
		}
	}
	if p.recreate {
		parts = append(parts, "Recreate")
	}
	if p.gradual {
		parts = append(parts, "gradual rollout")
	}
	if p.finish != nil {
		parts = append(parts, "a grace period of one hour")
	}
	return strings.Join(parts, ", ")
}
