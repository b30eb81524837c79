// Package cluster answers the rules' questions from a Kubernetes cluster.
package cluster

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/slim"
)

// Claim is the part of a PersistentVolumeClaim that the rules read.
type Claim struct {
	slim.Meta
	AccessModes []corev1.PersistentVolumeAccessMode
	Abandons    string // the volumes that its annotation names
}

func claimOf(pvc *corev1.PersistentVolumeClaim) *Claim {
	return &Claim{Meta: slim.MetaOf(pvc), AccessModes: pvc.Spec.AccessModes, Abandons: pvc.Annotations[runner.AbandonedAnnotation]}
}

const (
	byClaim  = "claim"
	byPrefix = "prefix"
)

// volumeIndexers make a review cost the same however many volumes there are.
var volumeIndexers = toolscache.Indexers{
	byClaim: func(object any) ([]string, error) {
		if v := object.(*rule.Volume); v.Claim.Name != "" {
			return []string{v.Claim.String()}, nil
		}
		return nil, nil
	},
	byPrefix: func(object any) ([]string, error) {
		v := object.(*rule.Volume)
		if prefix, _, ok := runner.SplitOrdinal(v.Claim.String()); ok && v.ClaimUID != "" {
			return []string{prefix}, nil
		}
		return nil, nil
	},
}

// Storage knows a cluster's claims and volumes.
type Storage struct {
	claims  toolscache.Indexer
	volumes toolscache.Indexer
	api     *API
	// lags is set when informers fill the indexes. They may then be behind, so
	// a claim that seems absent, and whatever would lead to a denial, is read again from the API server.
	lags bool
}

// Claim returns a claim as last seen, or nil.
func (s *Storage) Claim(namespace, name string) *Claim {
	object, _, _ := s.claims.GetByKey(namespace + "/" + name) // an in-memory store cannot fail
	claim, _ := object.(*Claim)
	return claim
}

// Volumes returns every volume as last seen.
func (s *Storage) Volumes() []*rule.Volume { return asVolumes(s.volumes.List()) }

func (s *Storage) volumesBy(index, key string) []*rule.Volume {
	objects, _ := s.volumes.ByIndex(index, key) // fails only for an index that does not exist
	return asVolumes(objects)
}

func asVolumes(objects []any) []*rule.Volume {
	volumes := typed[*rule.Volume](objects)
	slices.SortFunc(volumes, func(a, b *rule.Volume) int { return cmp.Compare(a.Name, b.Name) })
	return volumes
}

// currentClaim returns a claim as it is now, or nil.
func (s *Storage) currentClaim(ctx context.Context, namespace, name string) (*Claim, error) {
	if !s.lags {
		return s.Claim(namespace, name), nil
	}
	pvc, err := s.api.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return claimOf(pvc), nil
}

// Current implements policy.Volumes.
func (s *Storage) Current(ctx context.Context, seen *rule.Volume) (*rule.Volume, error) {
	if !s.lags {
		return seen, nil
	}
	pv, err := s.api.CoreV1().PersistentVolumes().Get(ctx, seen.Name, metav1.GetOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return rule.VolumeOf(pv), nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// AccessModes implements policy.Claims.
func (s *Storage) AccessModes(ctx context.Context, namespace, name string) (modes []corev1.PersistentVolumeAccessMode, exists bool, err error) {
	claim := s.Claim(namespace, name)
	if claim == nil { // it may have come a moment ago, in the same apply
		claim, err = s.currentClaim(ctx, namespace, name)
	}
	if claim == nil {
		return nil, false, err
	}
	return claim.AccessModes, true, nil
}

// Naming implements policy.Volumes.
func (s *Storage) Naming(namespace, claim string) []*rule.Volume {
	return s.volumesBy(byClaim, namespace+"/"+claim)
}

// ClaimExists implements policy.Volumes.
func (s *Storage) ClaimExists(ctx context.Context, namespace, name string) (bool, error) {
	claim, err := s.currentClaim(ctx, namespace, name)
	return claim != nil, err
}

// VacantOrdinals implements policy.Volumes.
func (s *Storage) VacantOrdinals(namespace, prefix string) []string {
	var names []string
	for _, v := range s.volumesBy(byPrefix, namespace+"/"+prefix) {
		if !v.Abandoned && (v.Released() || s.Claim(namespace, v.Claim.Name) == nil) {
			names = append(names, v.Claim.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ClaimUsers implements policy.Volumes. A claim does not name its users, so the namespace's workloads are searched.
func (s *Storage) ClaimUsers(ctx context.Context, namespace, claim string) (users rule.ClaimUsers, err error) {
	prefix, _, _ := runner.SplitOrdinal(claim)
	visit := func(object *runner.Stored) {
		var volume string
		w := runner.Read(&object.Object)
		template := slices.Index(w.ClaimPrefixes(), prefix)
		if template >= 0 {
			volume = w.Spec.ClaimTemplates[template].Metadata.Name
		}
		for _, v := range w.Pod.Volumes {
			if v.Claim != nil && v.Claim.ClaimName == claim {
				volume = v.Name
			}
		}
		switch {
		case volume == "":
		case !rule.IsRunnersVolume(w, volume):
			users.Other = cmp.Or(users.Other, w.Kind+" "+w.Metadata.Name)
		case template >= 0:
			users.Runner, users.StatefulSet = true, w.Metadata.Name
		default:
			users.Runner = true
		}
	}
	for i := 0; i < len(runner.Kinds) && !users.Runner && err == nil; i++ {
		err = s.api.Each(ctx, &runner.Kinds[i], namespace, visit)
	}
	return users, err
}
