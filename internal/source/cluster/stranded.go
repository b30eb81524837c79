package cluster

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/memo"
)

// EachStranded visits the stranded volumes of the selection. An error means that a volume may be outside it.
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
			return apierrors.IsNotFound(err), s.Note("namespaces", client.IgnoreNotFound(err))
		})
		stranded := &facts.StrandedVolume{Volume: v, NamespaceGone: isGone, Superseded: successor != nil}
		if selected || isGone {
			visit(stranded, nil)
		} else if err != nil {
			visit(stranded, err)
		}
	}
}
