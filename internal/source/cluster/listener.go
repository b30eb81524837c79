package cluster

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

// AddListener implements policy.Cluster. A listener runs in the namespace of ARC's controller, which may be any.
func (s *Snapshot) AddListener(ctx context.Context, subject *facts.Subject) error {
	if subject.Kind != object.KindScaleSet {
		return nil
	}
	listeners, err := s.listeners.Get(metav1.NamespaceAll, func() (all []*object.Stored, err error) {
		selector := metav1.ListOptions{LabelSelector: "app.kubernetes.io/component=runner-scale-set-listener"}
		err = listWhere(ctx, s.API, corev1.SchemeGroupVersion.WithResource("pods"), metav1.NamespaceAll, selector,
			func(pod *object.Stored) {
				pod.APIVersion, pod.Kind = "v1", object.KindPod
				all = append(all, pod)
			})
		return all, s.Note("ARC's listener pods", err)
	})
	for _, stored := range listeners {
		m := &stored.Metadata
		if m.Labels.ARCScaleSetName == subject.Metadata.Name &&
			cmp.Or(m.Labels.ARCScaleSetNamespace, m.Namespace) == subject.Metadata.Namespace &&
			(subject.Listener == nil || m.Created.After(subject.Listener.Created)) {
			subject.Listener = podOf(runner.Read(&stored.Object), &stored.Status)
		}
	}
	// ARC replaces a listener that fails, so one that keeps failing is always new.
	if p := subject.Listener; p != nil && !p.Failed && !subject.IsDown(p) &&
		subject.Now.Sub(p.Created) < facts.RecoveryTime && subject.Now.Sub(subject.Metadata.Created) > facts.DownTime {
		return errors.New("its listener has only just started")
	}
	return err
}
