package cluster

import (
	"cmp"
	"context"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
)

var keda = schema.GroupVersion{Group: "keda.sh", Version: "v1alpha1"}

// autoscalerKinds has KEDA's first, since it makes a HorizontalPodAutoscaler that nobody should edit.
var autoscalerKinds = []struct {
	kind     string
	resource schema.GroupVersionResource
}{
	{object.KindScaledObject, keda.WithResource("scaledobjects")},
	{object.KindAutoscaler, autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")},
}

// Autoscaler returns what scales a workload, or nil. It lists a namespace's autoscalers once.
func (s *Snapshot) Autoscaler(ctx context.Context, subject *facts.Subject) (*object.Autoscaler, error) {
	namespace := subject.Metadata.Namespace
	all, unread := s.autoscalers.Get(namespace, func() (all []*object.Autoscaler, unread error) {
		for _, each := range autoscalerKinds {
			if s.groups[each.resource.Group] == "" {
				continue
			}
			err := List(ctx, s.API, each.resource, namespace, func(a *object.Autoscaler) {
				a.Kind, all = each.kind, append(all, a)
			})
			unread = cmp.Or(s.Note(each.resource.GroupResource().String(), err), unread)
		}
		return all, unread
	})
	for _, a := range all {
		if kind, name := a.Target(); kind == subject.Kind && name == subject.Metadata.Name {
			return a, nil
		}
	}
	return nil, unread
}
