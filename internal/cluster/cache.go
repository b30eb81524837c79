package cluster

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/token"
)

// CacheOptions has the manager's cache hold little of each object, and no Secret but ours.
// Claims, volumes and pods change type on the way in: read them through Storage and PodsIn.
func CacheOptions() (cache.Options, error) {
	labelled, err := labels.Parse(config.ModeLabel)
	return cache.Options{
		DefaultUnsafeDisableDeepCopy: new(true),
		DefaultTransform:             func(object any) (any, error) { return reduce(object.(runtime.Object)), nil },
		NewInformer:                  newPagingInformer,
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Secret{}:    {Field: fields.OneTermEqualSelector("metadata.name", scope.SecretName)},
			&corev1.Namespace{}: {Label: labelled},
		},
	}, err
}

// reduce keeps what is read of an object, sharing no memory with the list that it came in.
func reduce(object runtime.Object) runtime.Object {
	switch o := object.(type) {
	case *corev1.PersistentVolume:
		return rule.VolumeOf(o)
	case *corev1.PersistentVolumeClaim:
		return claimOf(o)
	case *corev1.Pod:
		return token.PodOf(o)
	case metav1.Object:
		o.SetManagedFields(nil)
	}
	return object
}

// informerPageSize is small, because a whole pod takes a hundred times the memory of what is kept of it.
const informerPageSize = 100

// newPagingInformer reduces a list page by page. A plain informer first holds
// the whole of it, which would set the pod's memory limit.
func newPagingInformer(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	inner := toolscache.ToListerWatcherWithContext(source)
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		WatchFuncWithContext: inner.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return listReduced(ctx, informerPageSize, inner.ListWithContext)
		},
	}, example, resync, indexers)
}

func listReduced[L runtime.Object](ctx context.Context, limit int64, list func(context.Context, metav1.ListOptions) (L, error)) (*internalversion.List, error) {
	all := &internalversion.List{}
	for options := (metav1.ListOptions{Limit: limit}); ; {
		page, err := list(ctx, options)
		if err != nil {
			return nil, err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		err = meta.EachListItemWithAlloc(page, func(object runtime.Object) error {
			all.Items = append(all.Items, reduce(object))
			return nil
		})
		all.ResourceVersion, options.Continue = position.GetResourceVersion(), position.GetContinue()
		if err != nil || options.Continue == "" {
			return all, err
		}
	}
}

// WatchStorage follows claims and volumes through a cache that was made with CacheOptions.
func WatchStorage(ctx context.Context, informers cache.Informers, api *API) (*Storage, error) {
	// The token Secrets are asked for now, so that readiness waits for them too.
	if _, err := indexerOf(ctx, informers, &corev1.Secret{}); err != nil {
		return nil, err
	}
	claims, err := indexerOf(ctx, informers, &corev1.PersistentVolumeClaim{})
	if err != nil {
		return nil, err
	}
	volumes, err := indexerOf(ctx, informers, &corev1.PersistentVolume{})
	if err != nil {
		return nil, err
	}
	return &Storage{claims: claims, volumes: volumes, api: api, lags: true}, volumes.AddIndexers(volumeIndexers)
}

// PodsIn lists a namespace's pods from a cache that was made with CacheOptions.
// The first call starts the watch, so only a replica that leads pays for it.
func PodsIn(informers cache.Informers) func(ctx context.Context, namespace string) ([]*token.Pod, error) {
	return func(ctx context.Context, namespace string) ([]*token.Pod, error) {
		indexer, err := indexerOf(ctx, informers, &corev1.Pod{})
		if err != nil {
			return nil, err
		}
		objects, err := indexer.ByIndex(toolscache.NamespaceIndex, namespace)
		return typed[*token.Pod](objects), err
	}
}

func typed[T any](objects []any) []T {
	values := make([]T, len(objects))
	for i, object := range objects {
		values[i] = object.(T)
	}
	return values
}

func indexerOf(ctx context.Context, informers cache.Informers, example client.Object) (toolscache.Indexer, error) {
	informer, err := informers.GetInformer(ctx, example)
	if err != nil {
		return nil, fmt.Errorf("watch %T: %w", example, err)
	}
	return informer.(toolscache.SharedIndexInformer).GetIndexer(), nil
}

// NewSnapshot returns an empty Storage, for a single run that lists what it needs.
func NewSnapshot(api *API) *Storage {
	return &Storage{
		claims:  toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, nil),
		volumes: toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, volumeIndexers),
		api:     api,
	}
}

// ListClaims adds the claims of a namespace, or of all, to a snapshot.
func (s *Storage) ListClaims(ctx context.Context, namespace string) error {
	return fill(ctx, s.claims, s.api.CoreV1().PersistentVolumeClaims(namespace).List)
}

// ListVolumes adds every volume to a snapshot. Call it before ListClaims, so
// that a claim which is made in between does not seem to be gone.
func (s *Storage) ListVolumes(ctx context.Context) error {
	return fill(ctx, s.volumes, s.api.CoreV1().PersistentVolumes().List)
}

func fill[L runtime.Object](ctx context.Context, store toolscache.Store, list func(context.Context, metav1.ListOptions) (L, error)) error {
	all, err := listReduced(ctx, pageSize, list)
	if err != nil {
		return err
	}
	for _, object := range all.Items {
		if err := store.Add(object); err != nil {
			return err
		}
	}
	return nil
}
