package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
)

// autoscalerKinds has KEDA's first, since it makes a HorizontalPodAutoscaler that nobody should edit.
var autoscalerKinds = []struct {
	kind     string
	resource schema.GroupVersionResource
}{
	{object.KindScaledObject, schema.GroupVersionResource{
		Group: "keda.sh", Version: "v1alpha1", Resource: "scaledobjects",
	}},
	{object.KindAutoscaler, schema.GroupVersionResource{
		Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers",
	}},
}

// Autoscaler returns what scales a workload, or nil. It lists a namespace's autoscalers once.
func (s *Snapshot) Autoscaler(ctx context.Context, subject *facts.Subject) (*object.Autoscaler, error) {
	namespace := subject.Metadata.Namespace
	all, unread := s.autoscalers.Get(namespace, func() (all []*object.Autoscaler, unread error) {
		for _, each := range autoscalerKinds {
			if s.groups[each.resource.Group] == "" {
				continue
			}
			if err := List(ctx, s.API, each.resource, namespace, func(a *object.Autoscaler) {
				a.Kind, all = each.kind, append(all, a)
			}); err != nil {
				unread = s.Note(each.resource.GroupResource().String(), err)
			}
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
