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
		if v := object.(*rule.Volume); v.ClaimUID != "" {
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

// OrdinalClaims returns the names of a namespace's claims that are the prefix and a number.
func (s *Storage) OrdinalClaims(namespace, prefix string) []string {
	var names []string
	for _, key := range s.claims.ListKeys() {
		if found, _, ok := runner.SplitOrdinal(key); ok && found == namespace+"/"+prefix {
			names = append(names, key[len(namespace)+1:])
		}
	}
	slices.Sort(names)
	return names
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

func (s *Storage) currentVolume(ctx context.Context, seen *rule.Volume) (*rule.Volume, error) {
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

// LeftBehind implements policy.Volumes. It judges by uid: a volume can still be Bound when its claim is gone.
func (s *Storage) LeftBehind(ctx context.Context, namespace, name string) ([]*rule.Volume, error) {
	candidates := s.volumesBy(byClaim, namespace+"/"+name)
	if len(candidates) == 0 {
		return nil, nil
	}
	var left []*rule.Volume
	for _, seen := range candidates {
		v, err := s.currentVolume(ctx, seen)
		if err != nil {
			return nil, err
		}
		if v != nil && v.ClaimUID != "" && v.Claim == seen.Claim {
			left = append(left, v)
		}
	}
	// The claim is read last, so that one made and bound in the meantime is not taken for gone.
	if claim, err := s.currentClaim(ctx, namespace, name); claim != nil || err != nil {
		return nil, err
	}
	return left, nil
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

// WaitingSet implements policy.Volumes. A claim does not name its StatefulSet, and its name can be split in many ways.
func (s *Storage) WaitingSet(ctx context.Context, namespace, claim string) string {
	prefix, ordinal, ok := runner.SplitOrdinal(claim)
	if !ok {
		return ""
	}
	var name string
	// Without an answer the message only lacks a hint.
	_ = s.api.Each(ctx, runner.KindOf("apps/v1", runner.KindStatefulSet), namespace, func(set *runner.Stored) {
		if slices.Contains(set.ClaimPrefixes(), prefix) && set.HasOrdinal(ordinal) {
			name = set.Metadata.Name
		}
	})
	return name
}
