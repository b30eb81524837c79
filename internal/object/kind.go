package object

import (
	"cmp"
	"math"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// The kinds that callers treat specially.
const (
	KindPod             = "Pod"
	KindDeployment      = "Deployment"
	KindStatefulSet     = "StatefulSet"
	KindDaemonSet       = "DaemonSet"
	KindReplicaSet      = "ReplicaSet"
	KindJob             = "Job"
	KindClaim           = "PersistentVolumeClaim"
	KindVolume          = "PersistentVolume"
	KindSecret          = "Secret"
	KindScaleSet        = "AutoscalingRunnerSet"
	KindEphemeralRunner = "EphemeralRunner"
)

// The API groups of the two generations of Actions Runner Controller (ARC).
const (
	ScaleSetGroup = "actions.github.com"
	LegacyGroup   = "actions.summerwind.dev"
)

// Kind is a kind that can be a runner, or stand between a runner and its pods.
type Kind struct {
	schema.GroupVersionKind
	Resource string
	Inner    bool // ARC makes it from another kind, so it is never judged

	TemplatePath string // path of the pod template, with a final dot; empty if the object is its own
}

func kind(group, version, name, template string) Kind {
	isInner := name == "EphemeralRunnerSet" || name == KindEphemeralRunner || name == "RunnerReplicaSet"
	gvk := schema.GroupVersionKind{Group: group, Version: version, Kind: name}
	return Kind{GroupVersionKind: gvk, Resource: strings.ToLower(name) + "s", Inner: isInner, TemplatePath: template}
}

// Kinds lists every such kind, each before those that its controller makes.
var Kinds = []Kind{
	kind("apps", "v1", KindDeployment, "spec.template."),
	kind("batch", "v1", "CronJob", "spec.jobTemplate.spec.template."),
	kind("keda.sh", "v1alpha1", "ScaledJob", "spec.jobTargetRef.template."),
	kind(ScaleSetGroup, "v1alpha1", KindScaleSet, "spec.template."),
	kind(ScaleSetGroup, "v1alpha1", "EphemeralRunnerSet", ""),
	kind(ScaleSetGroup, "v1alpha1", KindEphemeralRunner, ""),
	kind(LegacyGroup, "v1alpha1", "RunnerDeployment", "spec.template."),
	kind(LegacyGroup, "v1alpha1", "RunnerSet", "spec.template."),
	kind(LegacyGroup, "v1alpha1", "RunnerReplicaSet", "spec.template."),
	kind(LegacyGroup, "v1alpha1", "Runner", ""),
	kind("apps", "v1", KindStatefulSet, "spec.template."),
	kind("apps", "v1", KindDaemonSet, "spec.template."),
	kind("apps", "v1", KindReplicaSet, "spec.template."),
	kind("batch", "v1", KindJob, "spec.template."),
	kind("", "v1", KindPod, ""),
}

// GroupVersionResource addresses the kind on the API server.
func (k *Kind) GroupVersionResource() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.Resource)
}

// KindOf returns the entry of Kinds for an object's type, or nil. The group
// counts: other operators have a Runner, a Job or a StatefulSet too.
func KindOf(apiVersion, name string) *Kind {
	group, _, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		group = ""
	}
	for i := range Kinds {
		if Kinds[i].Kind == name && Kinds[i].Group == group {
			return &Kinds[i]
		}
	}
	return nil
}

// IsClaim reports whether the object is a PersistentVolumeClaim.
func (o *Object) IsClaim() bool { return o.Kind == KindClaim && o.APIVersion == "v1" }

// PodTemplate returns the metadata and spec of the pods that the object runs.
func (o *Object) PodTemplate(k *Kind) (*Metadata, *Spec) {
	if k.TemplatePath == "" {
		return &o.Metadata, &o.Spec
	}
	owner := cmp.Or(o.Spec.JobTargetRef, &o.Spec)
	if o.Spec.JobTemplate != nil {
		owner = &o.Spec.JobTemplate.Spec
	}
	if owner.Template == nil {
		return &Metadata{}, &Spec{}
	}
	return &owner.Template.Metadata, &owner.Template.Spec
}

// Capacity returns the most pods, or jobs, that the object asks for.
func (o *Object) Capacity() int32 {
	s := &o.Spec
	switch {
	case s.Suspend:
		return 0
	case o.Kind == KindJob:
		return ptr.Deref(s.Parallelism, 1)
	case o.Kind == "ScaledJob":
		return ptr.Deref(s.MaxReplicaCount, kedaMaxReplicas)
	case o.Kind == KindScaleSet:
		return ptr.Deref(s.MaxRunners, math.MaxInt32)
	}
	return ptr.Deref(s.Replicas, 1)
}
