package cluster

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"

	"runnergate.io/runnergate/internal/object"
)

// references records which objects of one namespace name each Secret and claim.
type references struct {
	complete   bool // every kind was searched, and not only workloads
	referrers  map[referent][]referrer
	controller map[types.UID]types.UID
}

// referent is a Secret or a claim. A StatefulSet refers to its claims by the part of the name before the ordinal.
type referent struct{ kind, name string }

// referrer is an object that names a Secret or a claim.
type referrer struct {
	uid  types.UID
	name string // such as "StatefulSet nexus"
}

// otherReferrer names an object that refers to a Secret or claim and does not belong to the workload, or returns "".
func (r *references) otherReferrer(kind, name string, workload types.UID) string {
	all := r.referrers[referent{kind, name}]
	if prefix, _, ok := object.SplitOrdinal(name); ok {
		all = slices.Concat(all, r.referrers[referent{kind, prefix}])
	}
	for _, by := range all {
		if !r.belongsTo(by.uid, workload) {
			return by.name
		}
	}
	return ""
}

func (r *references) belongsTo(uid, workload types.UID) bool {
	const maxOwners = 8 // owner references can form a cycle
	for i := 0; i < maxOwners && uid != workload; i++ {
		uid = r.controller[uid]
	}
	return uid == workload
}

// findReferences searches a namespace's workloads and, with SearchEverything, all other kinds that the cluster serves.
// It goes by the names of fields, so that it needs no knowledge of each kind. It fails if any workload is unreadable.
func (s *Snapshot) findReferences(ctx context.Context, namespace string) (*references, error) {
	r := &references{referrers: map[referent][]referrer{}, controller: map[types.UID]types.UID{}}
	search := func(resource schema.GroupVersionResource, kind string) error {
		return List(ctx, s.API, resource, namespace, func(item *jsontext.Value) { r.add(kind, *item) })
	}
	for _, kind := range object.Kinds {
		if s.groups[kind.Group] == "" {
			continue
		}
		if err := search(kind.GroupVersionResource(), kind.Kind); err != nil {
			return nil, err
		}
	}
	// TriggerAuthentications often share a runner's credential, so they are always searched.
	others := map[schema.GroupVersionResource]string{keda.WithResource("triggerauthentications"): "TriggerAuthentication"}
	if s.SearchEverything {
		others, r.complete = s.API.otherKinds()
	}
	for resource, kind := range others {
		r.complete = search(resource, kind) == nil && r.complete
	}
	return r, nil
}

// otherKinds returns the namespaced kinds that are not workloads and can refer to something.
func (a *API) otherKinds() (kinds map[schema.GroupVersionResource]string, complete bool) {
	lists, err := discovery.ServerPreferredNamespacedResources(discovery.NewDiscoveryClient(a.core.RESTClient()))
	kinds = map[schema.GroupVersionResource]string{}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			holdsData := slices.Contains([]string{"secrets", "configmaps", "events"}, resource.Name)
			if !holdsData && slices.Contains(resource.Verbs, "list") && object.KindOf(list.GroupVersion, resource.Kind) == nil {
				version := schema.FromAPIVersionAndKind(list.GroupVersion, "").GroupVersion()
				kinds[version.WithResource(resource.Name)] = resource.Kind
			}
		}
	}
	return kinds, err == nil
}

func (r *references) add(kind string, item jsontext.Value) {
	var o object.Object
	_ = json.Unmarshal(item, &struct { // the API server has validated the metadata
		Metadata *object.Metadata `json:"metadata"`
	}{&o.Metadata})
	if owner := o.Metadata.Controller(); owner != nil {
		r.controller[o.Metadata.UID] = owner.UID
	}
	by := referrer{o.Metadata.UID, kind + " " + o.Metadata.Name}
	record := func(to referent) {
		if all := r.referrers[to]; len(all) == 0 || all[len(all)-1] != by {
			r.referrers[to] = append(all, by)
		}
	}
	if kind == object.KindStatefulSet && json.Unmarshal(item, &o) == nil {
		o.Kind = kind
		for _, prefix := range o.ClaimPrefixes() {
			record(referent{object.KindClaim, prefix})
		}
	}
	eachName(item, func(path, name string) {
		if strings.Contains(path, "secret") || strings.Contains(path, "credential") {
			record(referent{object.KindSecret, name})
		}
		if strings.Contains(path, "claim") || strings.Contains(path, "pvc") {
			record(referent{object.KindClaim, name})
		}
	})
}

// eachName visits each string value that could be an object's name, with its path in lower case.
func eachName(item jsontext.Value, visit func(path, name string)) {
	const maxNameLength = 253
	decoder := jsontext.NewDecoder(bytes.NewBuffer(item))
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		parent, length := decoder.StackIndex(decoder.StackDepth())
		if isKey := parent == '{' && length%2 == 1; token.Kind() == '"' && !isKey && len(token.String()) <= maxNameLength {
			if path := decoder.StackPointer(); path.LastToken() != "key" {
				visit(strings.ToLower(string(path)), token.String())
			}
		}
	}
}
