// Package object models the Kubernetes objects that runnergate reads: their
// kinds, decoding, status, and the difference between two versions.
package object

import (
	"cmp"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Object holds the fields that the rules read, of every kind that they judge.
// One type for all kinds lets a review be decoded in one pass, and leaving out
// the other fields is most of what makes that pass cheap.
type Object struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   Metadata `json:"metadata"`
	Spec       Spec     `json:"spec"`
}

// Spec is the union of the kinds' specs.
type Spec struct {
	// Pod, and the pod template of every other kind.
	Containers     []Container     `json:"containers"`
	InitContainers []Container     `json:"initContainers"`
	Volumes        []Volume        `json:"volumes"`
	RestartPolicy  string          `json:"restartPolicy"`
	GracePeriod    *int64          `json:"terminationGracePeriodSeconds"`
	Security       SecurityContext `json:"securityContext"`
	NodeSelector   struct {
		OS       string `json:"kubernetes.io/os"`
		Hostname string `json:"kubernetes.io/hostname"`
	} `json:"nodeSelector"`
	OS       Named  `json:"os"`
	NodeName string `json:"nodeName"`

	// Workloads, and Scale.
	Template        *Template  `json:"template"`
	JobTemplate     *Template  `json:"jobTemplate"`
	JobTargetRef    *Spec      `json:"jobTargetRef"`
	Replicas        *int32     `json:"replicas"`
	Parallelism     *int32     `json:"parallelism"`
	MaxReplicaCount *int32     `json:"maxReplicaCount"`
	Suspend         bool       `json:"suspend"`
	Strategy        Strategy   `json:"strategy"`
	UpdateStrategy  Strategy   `json:"updateStrategy"`
	Selector        Selector   `json:"selector"`
	Ordinals        Ordinals   `json:"ordinals"`
	ClaimTemplates  []Template `json:"volumeClaimTemplates"`
	Rollout         struct {
		Strategy string `json:"strategy"`
	} `json:"rollout"`
	RolloutStrategy string    `json:"rolloutStrategy"`
	Triggers        []Trigger `json:"triggers"`
	TriggerEnvFrom  string    `json:"envSourceContainerName"`

	// ARC.
	GitHubConfigURL string  `json:"githubConfigUrl"`
	ConfigSecret    string  `json:"githubConfigSecret"`
	MinRunners      int32   `json:"minRunners"`
	MaxRunners      *int32  `json:"maxRunners"`
	Repository      string  `json:"repository"`
	Organization    string  `json:"organization"`
	Enterprise      string  `json:"enterprise"`
	Image           string  `json:"image"`
	Sidecars        []Named `json:"sidecarContainers"`

	// PersistentVolumeClaim, and claim templates.
	AccessModes   []corev1.PersistentVolumeAccessMode `json:"accessModes"`
	VolumeName    string                              `json:"volumeName"`
	DataSource    *Named                              `json:"dataSource"`
	DataSourceRef *Named                              `json:"dataSourceRef"`
}

// Template is a pod, job or claim template.
type Template struct {
	Metadata Metadata `json:"metadata"`
	Spec     Spec     `json:"spec"`
}

// Metadata is the part of ObjectMeta that matters here.
type Metadata struct {
	Name            string      `json:"name"`
	GenerateName    string      `json:"generateName"`
	Namespace       string      `json:"namespace"`
	UID             types.UID   `json:"uid"`
	ResourceVersion string      `json:"resourceVersion"`
	Generation      int64       `json:"generation"`
	Created         time.Time   `json:"creationTimestamp"`
	Deleted         time.Time   `json:"deletionTimestamp"`
	Labels          Labels      `json:"labels"`
	Annotations     Annotations `json:"annotations"`
	Owners          []Owner     `json:"ownerReferences"`
	Managers        Unread      `json:"managedFields"`
}

// Labels are the ones that say who manages an object, and which template a pod has.
type Labels struct {
	ARCLegacy            string `json:"actions-runner-controller/inject-registration-token"`
	ARCScaleSet          string `json:"actions-ephemeral-runner"`
	ARCScaleSetName      string `json:"actions.github.com/scale-set-name"`
	ARCScaleSetNamespace string `json:"actions.github.com/scale-set-namespace"`
	FluxKustomization    string `json:"kustomize.toolkit.fluxcd.io/name"`
	FluxHelmRelease      string `json:"helm.toolkit.fluxcd.io/name"`
	VeleroRestore        string `json:"velero.io/restore-name"`
	ArgoApplication      string `json:"argocd.argoproj.io/instance"`
	Revision             string `json:"controller-revision-hash"`
}

// Owner is an owner reference.
type Owner struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
	Controller bool      `json:"controller"`
}

// Controller returns the managing owner, or nil.
func (m *Metadata) Controller() *Owner {
	for i := range m.Owners {
		if m.Owners[i].Controller {
			return &m.Owners[i]
		}
	}
	return nil
}

// Strategy is how a workload replaces its pods.
type Strategy struct {
	Type          appsv1.DeploymentStrategyType `json:"type"`
	RollingUpdate *struct {
		MaxSurge  jsontext.Value `json:"maxSurge"`
		Partition int32          `json:"partition"`
	} `json:"rollingUpdate"`
}

// Selector is the labels that a workload gives to its pods and claims.
type Selector struct {
	MatchLabels map[string]string `json:"matchLabels"`
}

// Ordinals says where a StatefulSet starts counting.
type Ordinals struct {
	Start int32 `json:"start"`
}

// Trigger is a KEDA trigger.
type Trigger struct {
	Type     string            `json:"type"`
	Metadata map[string]string `json:"metadata"`
}

// Named is a reference by name.
type Named struct {
	Name string `json:"name"`
}

// Reference identifies the object, by its name prefix if it has no name yet.
func (o *Object) Reference() corev1.ObjectReference {
	return corev1.ObjectReference{
		APIVersion: o.APIVersion,
		Kind:       o.Kind,
		Namespace:  o.Metadata.Namespace,
		Name:       cmp.Or(o.Metadata.Name, strings.TrimSuffix(o.Metadata.GenerateName, "-")),
		UID:        o.Metadata.UID,
	}
}
