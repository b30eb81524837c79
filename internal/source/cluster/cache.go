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
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/slim"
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
		return volumeOf(o)
	case *corev1.PersistentVolumeClaim:
		return claimOf(o)
	case *corev1.Pod:
		return &cachedPod{slim.MetaOf(o), TokenRefsOf(o)}
	case metav1.Object:
		o.SetManagedFields(nil)
	}
	return object
}

// cachedPod stands for a pod in the leader's cache, which has an entry for every pod in the cluster.
type cachedPod struct {
	slim.Meta
	tokenRefs *facts.TokenRefs // nil for most
}

// informerPageSize is small, because a whole pod takes a hundred times the memory of what is kept of it.
const informerPageSize = 100

// newPagingInformer reduces a list page by page. A plain informer first holds
// the whole of it, which would set the pod's memory limit.
func newPagingInformer(
	source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	inner := toolscache.ToListerWatcherWithContext(source)
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		WatchFuncWithContext: inner.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return listReduced(ctx, informerPageSize, inner.ListWithContext)
		},
	}, example, resync, indexers)
}

type lister[L runtime.Object] = func(context.Context, metav1.ListOptions) (L, error)

func listReduced[L runtime.Object](ctx context.Context, limit int64, list lister[L]) (*internalversion.List, error) {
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
	return &Storage{claims: claims, volumes: volumes, api: api, cached: true}, volumes.AddIndexers(volumeIndexers)
}

// PodsIn lists a namespace's pods that use the token Secret, from a cache that was made with CacheOptions.
// The first call starts the watch, so only a replica that leads pays for it.
func PodsIn(informers cache.Informers) func(ctx context.Context, namespace string) ([]*facts.TokenRefs, error) {
	return func(ctx context.Context, namespace string) ([]*facts.TokenRefs, error) {
		indexer, err := indexerOf(ctx, informers, &corev1.Pod{})
		if err != nil {
			return nil, err
		}
		objects, err := indexer.ByIndex(toolscache.NamespaceIndex, namespace)
		var pods []*facts.TokenRefs
		for _, stored := range objects {
			if pod := stored.(*cachedPod).tokenRefs; pod != nil {
				pods = append(pods, pod)
			}
		}
		return pods, err
	}
}

func indexerOf(ctx context.Context, informers cache.Informers, example client.Object) (toolscache.Indexer, error) {
	informer, err := informers.GetInformer(ctx, example)
	if err != nil {
		return nil, fmt.Errorf("watch %T: %w", example, err)
	}
	return informer.(toolscache.SharedIndexInformer).GetIndexer(), nil
}

// newStorage returns an empty Storage, for a single run that lists what it needs.
func newStorage(api *API) *Storage {
	return &Storage{
		claims:  toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, nil),
		volumes: toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, volumeIndexers),
		api:     api,
	}
}

func fill[L runtime.Object](ctx context.Context, store toolscache.Store, list lister[L]) error {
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
