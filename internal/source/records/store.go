package records

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/scope"
)

const (
	// ConfigMapName is where the watcher keeps what it has learned. It holds no secret, and may be deleted.
	ConfigMapName = "runnergate-learned"
	// maxStoredBytes stays under a ConfigMap's limit. Runners past it are searched for again.
	maxStoredBytes = 900 << 10
	reloadInterval = 30 * time.Second
)

// entry is what is remembered of one workload.
type entry struct {
	UID   types.UID `json:"uid"`
	Forge string    `json:"forge"`
	Scope string    `json:"scope"`
	// Gone is set while the forge says that the scope does not exist.
	Gone bool `json:"gone,omitempty"`
	// Records are those that its pods were seen to have.
	Records []seenRecord `json:"records,omitempty"`
}

type seenRecord struct {
	ID   int64     `json:"id"`
	Name string    `json:"name"`
	Pod  types.UID `json:"pod"`
	// Offline is when it was first seen offline with its pod gone, in Unix time.
	Offline int64 `json:"offline,omitempty"`
}

type entries map[string]entry

func keyOf(s *facts.Subject) string {
	return s.Metadata.Namespace + "_" + s.Kind + "_" + s.Metadata.Name
}

// Store keeps what has been learned in a ConfigMap, since a deleted scope leaves no trace.
type Store struct {
	ConfigMaps corev1client.ConfigMapInterface // nil for a store that remembers nothing

	stored atomic.Pointer[corev1.ConfigMap]
}

// Load reads the ConfigMap again. If there is none, nothing is remembered.
func (st *Store) Load(ctx context.Context) error {
	if st.ConfigMaps == nil {
		return nil
	}
	stored, err := st.ConfigMaps.Get(ctx, ConfigMapName, metav1.GetOptions{})
	if client.IgnoreNotFound(err) == nil {
		st.stored.Store(stored)
		return nil
	}
	return err
}

// Start keeps the store current until ctx ends. It is a manager.Runnable for every replica.
func (st *Store) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) { _ = st.Load(ctx) }, reloadInterval) // the watcher logs failures
	return nil
}

// get returns a workload's entry, unless that is of an earlier object with its name.
func (st *Store) get(s *facts.Subject) (e entry) {
	stored := st.stored.Load()
	if stored == nil {
		return entry{}
	}
	if text, found := stored.Data[keyOf(s)]; !found || json.Unmarshal([]byte(text), &e) != nil || e.UID != s.Metadata.UID {
		return entry{}
	}
	return e
}

// target returns the remembered forge and scope, if they are still granted to the namespace.
func (e entry) target(s *facts.Subject) (*scope.KnownForge, scope.Scope) {
	name, err := scope.Parse(e.Scope)
	if f := s.PossibleForges().Named(e.Forge); err == nil && f != nil && f.Allows(s.Metadata.Namespace, name) {
		return f, name
	}
	return nil, scope.Scope{}
}

// Recall implements policy.Memory. It asks no forge.
func (st *Store) Recall(s *facts.Subject) {
	if e := st.get(s); e.UID != "" {
		if f, name := e.target(s); f != nil {
			if s.Learn(f, name); e.Gone {
				s.Answer = &facts.Answer{Err: scope.ErrMissing}
			}
		}
	}
}

// save writes the entries, if they differ from what is stored.
func (st *Store) save(ctx context.Context, all entries) (err error) {
	next := cmp.Or(st.stored.Load(), &corev1.ConfigMap{}).DeepCopy()
	data, size := map[string]string{}, 0
	for _, key := range slices.Sorted(maps.Keys(all)) {
		text, _ := json.Marshal(all[key]) // it has only plain fields
		if size += len(key) + len(text); size <= maxStoredBytes && len(validation.IsConfigMapKey(key)) == 0 {
			data[key] = string(text)
		}
	}
	if maps.Equal(data, next.Data) {
		return nil
	}
	if next.Name, next.Data = ConfigMapName, data; next.UID == "" {
		next, err = st.ConfigMaps.Create(ctx, next, metav1.CreateOptions{})
	} else {
		next, err = st.ConfigMaps.Update(ctx, next, metav1.UpdateOptions{})
	}
	if err == nil {
		st.stored.Store(next)
	}
	return err
}
