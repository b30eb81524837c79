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
	// workloads is set if every kind of workload was searched, and everything if all other kinds were too.
	workloads, everything bool

	users      map[referent][]user
	controller map[types.UID]types.UID
}

// referent is a Secret or a claim. A StatefulSet refers to its claims by the part of the name before the ordinal.
type referent struct{ kind, name string }

type user struct {
	uid  types.UID
	name string // such as "StatefulSet nexus"
}

// otherUser names an object that refers to a Secret or claim and does not belong to the workload, or returns "".
func (r *references) otherUser(kind, name string, workload types.UID) string {
	users := r.users[referent{kind, name}]
	if prefix, _, ok := object.SplitOrdinal(name); ok {
		users = slices.Concat(users, r.users[referent{kind, prefix}])
	}
	for _, u := range users {
		if !r.belongsTo(u.uid, workload) {
			return u.name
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

// findReferences searches a namespace's workloads and, with everything, all other kinds that the cluster serves.
// It goes by the names of fields, so that it needs no knowledge of each kind.
func (a *API) findReferences(ctx context.Context, namespace string, everything bool) *references {
	r := &references{users: map[referent][]user{}, controller: map[types.UID]types.UID{}, workloads: true}
	search := func(resource schema.GroupVersionResource, kind string) bool {
		return List(ctx, a, resource, namespace, func(item *jsontext.Value) { r.add(kind, *item) }) == nil
	}
	groups, err := a.Groups(ctx)
	for _, kind := range object.Kinds {
		if err != nil || groups[kind.Group] != "" && !search(kind.GroupVersionResource(), kind.Kind) {
			r.workloads = false
			return r
		}
	}
	others := map[schema.GroupVersionResource]string{triggerAuthentications: "TriggerAuthentication"}
	if everything {
		others, r.everything = a.otherKinds()
	}
	for resource, kind := range others {
		r.everything = search(resource, kind) && r.everything
	}
	return r
}

// triggerAuthentications often share a runner's credential, so they are always searched.
var triggerAuthentications = schema.GroupVersionResource{
	Group: "keda.sh", Version: "v1alpha1", Resource: "triggerauthentications",
}

// otherKinds returns the namespaced kinds that are no workloads and can refer to something.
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
	by := user{o.Metadata.UID, kind + " " + o.Metadata.Name}
	record := func(to referent) {
		if users := r.users[to]; len(users) == 0 || users[len(users)-1] != by {
			r.users[to] = append(users, by)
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
