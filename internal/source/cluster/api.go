package cluster

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/object"
)

const pageSize = 500

// API reads from the API server, with no cache.
type API struct {
	core *corev1client.CoreV1Client
}

// NewAPI connects lazily.
func NewAPI(cfg *rest.Config) (*API, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.WarningHandler = rest.NoWarnings{}
	core, err := corev1client.NewForConfig(cfg)
	return &API{core: core}, err
}

// CoreV1 returns the typed client of the core group.
func (a *API) CoreV1() corev1client.CoreV1Interface { return a.core }

// request addresses a resource of any group, so that CRDs need no types and no discovery.
func (a *API) request(verb string, resource schema.GroupVersionResource, namespace string) *rest.Request {
	base := "/apis/" + resource.GroupVersion().String()
	if resource.Group == "" {
		base = "/api/" + resource.Version
	}
	return a.core.RESTClient().Verb(verb).AbsPath(base).NamespaceIfScoped(namespace, namespace != "").
		Resource(resource.Resource).SetHeader("Accept", runtime.ContentTypeJSON)
}

func decode(ctx context.Context, request *rest.Request, into any) error {
	body, err := request.Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := json.UnmarshalRead(body, into, jsontext.AllowDuplicateNames(true)); err != nil {
		return fmt.Errorf("read %s: %w", request.URL().Path, err)
	}
	return nil
}

// Get reads one object.
func (a *API) Get(
	ctx context.Context, resource schema.GroupVersionResource, namespace, name string,
) (*object.Object, error) {
	o := &object.Object{}
	return o, decode(ctx, a.request("GET", resource, namespace).Name(name), o)
}

// Groups returns the preferred version of each API group that the cluster serves.
func (a *API) Groups(ctx context.Context) (map[string]string, error) {
	var served metav1.APIGroupList
	request := a.core.RESTClient().Get().AbsPath("/apis").SetHeader("Accept", runtime.ContentTypeJSON)
	err := decode(ctx, request, &served)
	versions := map[string]string{"": "v1"}
	for _, group := range served.Groups {
		versions[group.Name] = group.PreferredVersion.Version
	}
	return versions, err
}

// Delete deletes one of object.Kinds, unless it has been replaced or changed since it was seen.
func (a *API) Delete(ctx context.Context, target corev1.ObjectReference) error {
	options := metav1.NewPreconditionDeleteOptions(string(target.UID))
	if target.ResourceVersion != "" {
		options.Preconditions.ResourceVersion = &target.ResourceVersion
	}
	resource := object.KindOf(target.APIVersion, target.Kind).GroupVersionResource()
	return a.request("DELETE", resource, target.Namespace).Name(target.Name).Body(options).Do(ctx).Error()
}

// Each visits the objects of a kind in a namespace, or in all. A kind whose CRD is not installed has none.
func (a *API) Each(ctx context.Context, kind *object.Kind, namespace string, visit func(*object.Stored)) error {
	return List(ctx, a, kind.GroupVersionResource(), namespace, func(stored *object.Stored) {
		stored.APIVersion, stored.Kind = kind.ToAPIVersionAndKind() // lists of built-in kinds leave these out
		visit(stored)
	})
}

// List visits a resource's objects as they arrive, a page at a time, decoding only the fields that T has.
func List[T any](ctx context.Context, a *API, of schema.GroupVersionResource, namespace string, visit func(*T)) error {
	return listWhere(ctx, a, of, namespace, metav1.ListOptions{}, visit)
}

func listWhere[T any](
	ctx context.Context, a *API, of schema.GroupVersionResource, namespace string, options metav1.ListOptions,
	visit func(*T),
) error {
	for options.Limit = pageSize; ; {
		var page struct {
			Metadata struct {
				Continue string `json:"continue"`
			} `json:"metadata"`
			Items items[T] `json:"items"`
		}
		page.Items.visit = visit
		request := a.request("GET", of, namespace).VersionedParams(&options, scheme.ParameterCodec)
		if err := decode(ctx, request, &page); err != nil {
			return client.IgnoreNotFound(err)
		}
		if options.Continue = page.Metadata.Continue; options.Continue == "" {
			return nil
		}
	}
}

// items passes on each element of an array instead of keeping it.
type items[T any] struct{ visit func(*T) }

func (i *items[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '[' {
		return err
	}
	for decoder.PeekKind() != ']' {
		item := new(T)
		if err := json.UnmarshalDecode(decoder, item); err != nil {
			return err
		}
		i.visit(item)
	}
	_, err := decoder.ReadToken()
	return err
}
