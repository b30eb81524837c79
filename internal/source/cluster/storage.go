// Package cluster reads facts from a Kubernetes cluster.
package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/slim"
)

func claimOf(pvc *corev1.PersistentVolumeClaim) *facts.Claim {
	abandons := pvc.Annotations[object.AbandonedAnnotation]
	claim := &facts.Claim{Meta: slim.MetaOf(pvc), AccessModes: pvc.Spec.AccessModes, Abandons: abandons}
	if ignore, set := pvc.Annotations[object.IgnoreAnnotation]; set {
		claim.Excepted = &object.Metadata{Namespace: claim.Namespace, Name: claim.Name, UID: pvc.UID}
		claim.Excepted.Annotations = object.Annotations{
			object.IgnoreAnnotation: ignore, object.IgnoreReasonAnnotation: pvc.Annotations[object.IgnoreReasonAnnotation],
		}
	}
	return claim
}

// ExceptedClaims returns the selection's claims that have exceptions.
func (s *Snapshot) ExceptedClaims() (claims []*runner.Workload) {
	for _, stored := range s.Storage.claims.List() {
		if m := stored.(*facts.Claim).Excepted; m != nil && s.Selection.has(m.Namespace) {
			claims = append(claims, runner.Read(&object.Object{APIVersion: "v1", Kind: object.KindClaim, Metadata: *m}))
		}
	}
	return claims
}

func volumeOf(pv *corev1.PersistentVolume) *facts.Volume {
	abandoned, _ := object.Annotations(pv.Annotations).Get(object.AbandonedAnnotation)
	v := &facts.Volume{
		Meta:         slim.MetaOf(pv),
		UID:          pv.UID,
		Policy:       slim.Shared(pv.Spec.PersistentVolumeReclaimPolicy),
		Size:         slim.Shared(pv.Spec.Capacity.Storage().String()),
		Phase:        slim.Shared(pv.Status.Phase),
		PhaseSince:   cmp.Or(pv.Status.LastPhaseTransitionTime, &pv.CreationTimestamp).Time,
		Failure:      pv.Status.Message,
		Deleted:      pv.DeletionTimestamp,
		Abandoned:    strings.EqualFold(abandoned, "true"),
		HasFinalizer: slices.Contains(pv.Finalizers, facts.ProvisionerFinalizer),
	}
	if claim := pv.Spec.ClaimRef; claim != nil {
		v.Claim, v.ClaimUID = types.NamespacedName{Namespace: slim.Shared(claim.Namespace), Name: claim.Name}, claim.UID
	}
	return v
}

// Storage knows a cluster's claims and volumes.
type Storage struct {
	claims  toolscache.Indexer
	volumes toolscache.Indexer
	api     *API
	// cached is set when informers fill the indexes. They may then be behind, so
	// a claim that seems absent, and whatever would lead to a denial, is read again from the API server.
	cached bool
}

// claim returns a claim as last seen, or nil.
func (s *Storage) claim(namespace, name string) *facts.Claim {
	stored, _, _ := s.claims.GetByKey(namespace + "/" + name) // an in-memory store cannot fail
	claim, _ := stored.(*facts.Claim)
	return claim
}

func asVolumes(objects []any) []*facts.Volume {
	volumes := make([]*facts.Volume, len(objects))
	for i, stored := range objects {
		volumes[i] = stored.(*facts.Volume)
	}
	slices.SortFunc(volumes, func(a, b *facts.Volume) int { return cmp.Compare(a.Name, b.Name) })
	return volumes
}

// currentClaim returns a claim as it is now, or nil.
func (s *Storage) currentClaim(ctx context.Context, namespace, name string) (*facts.Claim, error) {
	if !s.cached {
		return s.claim(namespace, name), nil
	}
	pvc, err := s.api.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return claimOf(pvc), nil
}

// Current implements policy.Volumes.
func (s *Storage) Current(ctx context.Context, seen *facts.Volume) (*facts.Volume, error) {
	if !s.cached {
		return seen, nil
	}
	pv, err := s.api.CoreV1().PersistentVolumes().Get(ctx, seen.Name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return volumeOf(pv), nil
}

// AccessModes implements policy.Claims.
func (s *Storage) AccessModes(
	ctx context.Context, namespace, name string,
) (modes []corev1.PersistentVolumeAccessMode, exists bool, err error) {
	claim := s.claim(namespace, name)
	if claim == nil { // it may have come a moment ago, in the same apply
		claim, err = s.currentClaim(ctx, namespace, name)
	}
	if claim == nil {
		return nil, false, err
	}
	return claim.AccessModes, true, nil
}

// Naming implements policy.Volumes.
func (s *Storage) Naming(namespace, claim string) []*facts.Volume {
	return byClaim.find(s.volumes, namespace+"/"+claim)
}

// ClaimExists implements policy.Volumes.
func (s *Storage) ClaimExists(ctx context.Context, namespace, name string) (bool, error) {
	claim, err := s.currentClaim(ctx, namespace, name)
	return claim != nil, err
}

// VacantOrdinals implements policy.Volumes.
func (s *Storage) VacantOrdinals(namespace, prefix string) []string {
	var names []string
	for _, v := range byPrefix.find(s.volumes, namespace+"/"+prefix) {
		if !v.Abandoned && (v.Released() || s.claim(namespace, v.Claim.Name) == nil) {
			names = append(names, v.Claim.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ClaimUsers implements policy.Volumes. A claim does not name its users, so the namespace's workloads are searched.
func (s *Storage) ClaimUsers(ctx context.Context, namespace, claim string) (users facts.Users, err error) {
	prefix, _, _ := object.SplitOrdinal(claim)
	visit := func(stored *object.Stored) {
		var volume string
		w := runner.Read(&stored.Object)
		template := slices.Index(w.ClaimPrefixes(), prefix)
		if template >= 0 {
			volume, users.Maker = w.Spec.ClaimTemplates[template].Metadata.Name, w.Metadata.Name
		}
		for _, v := range w.Pod.Volumes {
			if v.Claim != nil && v.Claim.ClaimName == claim {
				volume = v.Name
			}
		}
		switch {
		case volume == "":
		case !facts.IsRunnersVolume(w, volume):
			users.Other = cmp.Or(users.Other, w.Kind+" "+w.Metadata.Name)
		case template >= 0:
			users.Runner, users.StatefulSet = true, w.Metadata.Name
		default:
			users.Runner = true
		}
	}
	for i := 0; i < len(object.Kinds) && !users.Runner && err == nil; i++ {
		err = s.api.Each(ctx, &object.Kinds[i], namespace, visit)
	}
	return users, err
}
