package cluster

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/memo"
)

// EachStranded visits the stranded volumes of the selection. The error says why it is unknown whether one is in it.
func (s *Snapshot) EachStranded(ctx context.Context, visit func(*facts.StrandedVolume, error)) {
	var gone memo.Map[string, bool]
	for _, v := range asVolumes(s.Storage.volumes.List()) {
		namespace := v.Claim.Namespace
		selected := s.Selection.has(namespace)
		if !v.IsStranded(time.Now()) || !selected && !s.Selection.DeletedNamespaces {
			continue
		}
		successor := s.Storage.claim(namespace, v.Claim.Name)
		if successor != nil && v.AbandonedBy(successor.Abandons) {
			continue
		}
		isGone, err := gone.Get(namespace, func() (bool, error) {
			_, err := s.API.core.Namespaces().Get(ctx, namespace, metav1.GetOptions{})
			if client.IgnoreNotFound(err) != nil {
				return false, s.Note("namespaces", err)
			}
			return err != nil, nil
		})
		stranded := &facts.StrandedVolume{Volume: v, NamespaceGone: isGone, Superseded: successor != nil}
		if selected || isGone {
			visit(stranded, nil)
		} else if err != nil {
			visit(stranded, err)
		}
	}
}

// AddDeletionError implements policy.Cluster. Provisioners report such errors only in Events.
func (s *Snapshot) AddDeletionError(ctx context.Context, subject *facts.Subject) error {
	// The Events of cluster-wide objects are in the default namespace.
	events := s.latestEvents(ctx, metav1.NamespaceDefault, "VolumeFailedDelete", "the Events of volumes")
	v := subject.Volume
	v.DeletionError = cmp.Or(events[v.UID], &corev1.Event{Message: v.Failure}).Message
	return nil
}

// latestEvents returns each object's last Event with a reason. A failure is noted, and gives none.
func (s *Snapshot) latestEvents(ctx context.Context, namespace, reason, what string) map[types.UID]*corev1.Event {
	latest, _ := s.events.Get(namespace+"/"+reason, func() (map[types.UID]*corev1.Event, error) {
		latest := map[types.UID]*corev1.Event{}
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return s.API.core.Events(namespace).List(ctx, options)
		})
		err := pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: "reason=" + reason}, func(o runtime.Object) error {
			e := o.(*corev1.Event)
			if earlier := latest[e.InvolvedObject.UID]; earlier == nil || !e.LastTimestamp.Before(&earlier.LastTimestamp) {
				latest[e.InvolvedObject.UID] = e
			}
			return nil
		})
		if err != nil {
			err = s.Note(what, err)
		}
		return latest, err
	})
	return latest
}
