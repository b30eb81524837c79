package object

import (
	"cmp"

	"k8s.io/utils/ptr"
)

// The kinds that set a workload's replicas.
const (
	KindAutoscaler   = "HorizontalPodAutoscaler"
	KindScaledObject = "ScaledObject"
)

// Autoscaler is a HorizontalPodAutoscaler or a KEDA ScaledObject.
type Autoscaler struct {
	Kind     string `json:"kind"`
	Metadata Named  `json:"metadata"`
	Spec     struct {
		Target struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"scaleTargetRef"`
		MaxReplicas     int32  `json:"maxReplicas"`
		MaxReplicaCount *int32 `json:"maxReplicaCount"`
	} `json:"spec"`
}

// Target returns the kind and name of the workload that it scales.
func (a *Autoscaler) Target() (kind, name string) {
	return cmp.Or(a.Spec.Target.Kind, KindDeployment), a.Spec.Target.Name
}

// Maximum returns the most replicas that it may ask for.
func (a *Autoscaler) Maximum() int32 {
	if a.Kind == KindScaledObject {
		return ptr.Deref(a.Spec.MaxReplicaCount, kedaMaxReplicas)
	}
	return a.Spec.MaxReplicas
}

// kedaMaxReplicas is KEDA's default.
const kedaMaxReplicas = 100
