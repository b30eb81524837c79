package scan

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"

	"runnergate.io/runnergate/internal/cluster"
	"runnergate.io/runnergate/internal/memo"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
)

const (
	kindClaim  = runner.KindClaim
	kindVolume = "PersistentVolume"
)

func (p *pass) listStorage(ctx context.Context) error {
	if p.Storage != nil {
		return nil
	}
	p.Storage = cluster.NewSnapshot(p.API)
	if err := p.listed(kindVolume, "persistentvolumes", p.Storage.ListVolumes(ctx)); err != nil {
		return err
	}
	for _, namespace := range p.selection.lists() {
		if err := p.listed(kindClaim, "persistentvolumeclaims", p.Storage.ListClaims(ctx, namespace)); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) volumeSubjects(ctx context.Context) []*rule.Subject {
	var subjects []*rule.Subject
	var gone memo.Map[string, bool]
	for _, v := range p.Storage.Volumes() {
		namespace := v.Claim.Namespace
		if !v.IsStranded(time.Now()) || !p.selection.has(namespace) && !p.selection.Homeless {
			continue
		}
		successor := p.Storage.Claim(namespace, v.Claim.Name)
		if successor != nil && v.AbandonedGiven(successor.Abandons) {
			continue
		}
		isGone, err := gone.Get(namespace, func() (bool, error) { return p.namespaceIsGone(ctx, namespace) })
		s := p.subject(volumeWorkload(v), &rule.Live{Status: &runner.Status{}})
		switch {
		case isGone || p.selection.has(namespace):
			s.Live.Stranded = &rule.Stranded{Volume: v, NamespaceGone: isGone, Superseded: successor != nil}
		case err != nil:
			s.Unknown |= rule.Volumes
		default:
			continue // it belongs to a namespace that is not being scanned
		}
		subjects = append(subjects, s)
	}
	p.addDeletionErrors(ctx, subjects)
	return subjects
}

func volumeWorkload(v *rule.Volume) *runner.Workload {
	object := &runner.Object{APIVersion: "v1", Kind: kindVolume, Metadata: runner.Metadata{Name: v.Name, UID: v.UID}}
	return &runner.Workload{Object: object, Pod: &runner.Spec{}}
}

func (p *pass) namespaceIsGone(ctx context.Context, namespace string) (bool, error) {
	_, err := p.API.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return true, nil
	} else if err != nil {
		p.note("namespaces", err)
	}
	return false, err
}

// addDeletionErrors reads what provisioners say, which they say only in Events.
func (p *pass) addDeletionErrors(ctx context.Context, subjects []*rule.Subject) {
	if len(subjects) == 0 {
		return
	}
	latest := map[types.UID]*corev1.Event{}
	events := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return p.API.CoreV1().Events(metav1.NamespaceDefault).List(ctx, options) // where cluster-wide objects' Events go
	})
	options := metav1.ListOptions{FieldSelector: "involvedObject.kind=" + kindVolume + ",reason=VolumeFailedDelete"}
	err := events.EachListItem(ctx, options, func(object runtime.Object) error {
		e := object.(*corev1.Event)
		if earlier := latest[e.InvolvedObject.UID]; earlier == nil || !e.LastTimestamp.Before(&earlier.LastTimestamp) {
			latest[e.InvolvedObject.UID] = e
		}
		return nil
	})
	if err != nil {
		p.note("the Events of volumes", err)
	}
	for _, s := range subjects {
		if v := s.Live.Stranded; v != nil {
			v.DeletionError = cmp.Or(latest[v.UID], &corev1.Event{Message: v.Failure}).Message
		}
	}
}
