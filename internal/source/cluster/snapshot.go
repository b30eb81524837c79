package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/memo"
	"runnergate.io/runnergate/internal/object"
)

// Selection says which part of a cluster to read.
type Selection struct {
	All        bool
	Namespaces []string
	// DeletedNamespaces adds the volumes whose claim's namespace is gone. All includes them.
	DeletedNamespaces bool
}

func (s Selection) has(namespace string) bool {
	return s.All || slices.Contains(s.Namespaces, namespace)
}

// namespacesToList returns where to list a built-in or custom kind. The name "" means all namespaces.
func (s Selection) namespacesToList(custom bool) []string {
	const fewNamespaces = 10 // beyond this, one wide list of a rare kind is cheaper than many narrow ones
	if s.All || custom && len(s.Namespaces) > fewNamespaces {
		return []string{""}
	}
	return s.Namespaces
}

// Snapshot is one reading of a cluster. What the caller may not read is noted and left out.
type Snapshot struct {
	API       *API
	Selection Selection
	// Storage, if set, saves listing the claims and volumes.
	Storage *Storage
	// KeyProblem, if set, says why a key of the token Secret is not being written.
	KeyProblem func(namespace, key string) error
	// SearchEverything searches every kind, and not only workloads, for other users of a runner's claims and Secrets.
	SearchEverything bool
	// KeepScripts is for a caller that reads the workloads again. Otherwise long values are cut, to save memory.
	KeepScripts bool

	groups          map[string]string
	unread          sync.Map // what could not be read, and why, as keys
	forbidden       sync.Map // the kinds that may not be listed, as keys
	keys            memo.Map[string, map[string]bool]
	references      memo.Map[string, *references]
	claims          memo.Map[string, *corev1.PersistentVolumeClaimList]
	externalSecrets memo.Map[string, []externalSecret]
	autoscalers     memo.Map[string, []*object.Autoscaler]
	listeners       memo.Map[string, []*object.Stored]
	events          memo.Map[string, eventsByObject]
}

// Note records what could not be read, and returns that as an error. It does nothing if the cause is nil.
// The cause's own text is left out, since a kubelet's may quote a log.
func (s *Snapshot) Note(what string, cause error) error {
	if cause == nil {
		return nil
	}
	why := " (the request failed)"
	if apierrors.IsForbidden(cause) {
		why = " (not permitted)"
	}
	s.unread.Store(what+why, true)
	return errors.New("could not see " + what + why)
}

// Unread returns what could not be read, a line each.
func (s *Snapshot) Unread() (all []string) {
	for line := range s.unread.Range {
		all = append(all, line.(string))
	}
	slices.Sort(all)
	return all
}

// Forbidden reports whether a kind could not be listed.
func (s *Snapshot) Forbidden(kind string) bool {
	_, found := s.forbidden.Load(kind)
	return found
}

// noteForbidden notes a kind that may not be listed, and returns any other error.
func (s *Snapshot) noteForbidden(kind, resource string, err error) error {
	if apierrors.IsForbidden(err) {
		s.forbidden.Store(kind, s.Note(resource, err))
	} else if err != nil {
		return fmt.Errorf("list %s: %w", resource, err)
	}
	return nil
}

// ListStorage lists the volumes and then the claims, as far as those facts are wanted.
// In that order, a claim that is made in between does not seem to be gone.
func (s *Snapshot) ListStorage(ctx context.Context, wanted facts.Kinds) error {
	if s.Storage != nil {
		return nil
	}
	s.Storage = newStorage(s.API)
	if wanted&(facts.Volumes|facts.Stranded) != 0 {
		err := fill(ctx, s.Storage.volumes, s.API.core.PersistentVolumes().List)
		if err = s.noteForbidden(object.KindVolume, "persistentvolumes", err); err != nil {
			return err
		}
	} else if wanted&facts.Claims == 0 {
		return nil
	}
	for _, namespace := range s.Selection.namespacesToList(false) {
		err := fill(ctx, s.Storage.claims, s.API.core.PersistentVolumeClaims(namespace).List)
		if err = s.noteForbidden(object.KindClaim, "persistentvolumeclaims", err); err != nil {
			return err
		}
	}
	return nil
}
