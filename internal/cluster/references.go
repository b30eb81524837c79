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

	"runnergate.io/runnergate/internal/runner"
)

// KindSecret is the kind of a Secret.
const KindSecret = "Secret"

// References records which objects of one namespace name each Secret and claim.
type References struct {
	// Workloads is set if every kind of workload was searched, and Everything if all other kinds were too.
	Workloads, Everything bool

	users      map[referent][]user
	controller map[types.UID]types.UID
}

// referent is a Secret or a claim. A StatefulSet refers to its claims by the part of the name before the ordinal.
type referent struct{ kind, name string }

type user struct {
	uid  types.UID
	name string // such as "StatefulSet nexus"
}

// OtherUser names an object that refers to a Secret or claim and does not belong to the workload, or returns "".
func (r *References) OtherUser(kind, name string, workload types.UID) string {
	users := r.users[referent{kind, name}]
	if prefix, _, ok := runner.SplitOrdinal(name); ok {
		users = slices.Concat(users, r.users[referent{kind, prefix}])
	}
	for _, u := range users {
		if !r.belongsTo(u.uid, workload) {
			return u.name
		}
	}
	return ""
}

func (r *References) belongsTo(uid, workload types.UID) bool {
	const maxOwners = 8 // owner references can form a cycle
	for i := 0; i < maxOwners && uid != workload; i++ {
		uid = r.controller[uid]
	}
	return uid == workload
}

// FindReferences searches a namespace's workloads and, with everything, all other kinds that the cluster serves.
// It goes by the names of fields, so that it needs no knowledge of each kind.
func (a *API) FindReferences(ctx context.Context, namespace string, everything bool) *References {
	r := &References{users: map[referent][]user{}, controller: map[types.UID]types.UID{}, Workloads: true}
	search := func(resource schema.GroupVersionResource, kind string) bool {
		return List(ctx, a, resource, namespace, func(item *jsontext.Value) { r.add(kind, *item) }) == nil
	}
	groups, err := a.Groups(ctx)
	for _, kind := range runner.Kinds {
		if err != nil || groups[kind.Group] != "" && !search(kind.GroupVersionResource(), kind.Kind) {
			r.Workloads = false
			return r
		}
	}
	others := map[schema.GroupVersionResource]string{triggerAuthentications: "TriggerAuthentication"}
	if everything {
		others, r.Everything = a.otherKinds()
	}
	for resource, kind := range others {
		r.Everything = search(resource, kind) && r.Everything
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
			if !holdsData && slices.Contains(resource.Verbs, "list") && runner.KindOf(list.GroupVersion, resource.Kind) == nil {
				version := schema.FromAPIVersionAndKind(list.GroupVersion, "").GroupVersion()
				kinds[version.WithResource(resource.Name)] = resource.Kind
			}
		}
	}
	return kinds, err == nil
}

func (r *References) add(kind string, item jsontext.Value) {
	var object runner.Object
	_ = json.Unmarshal(item, &struct { // the API server has validated the metadata
		Metadata *runner.Metadata `json:"metadata"`
	}{&object.Metadata})
	if owner := object.Metadata.Controller(); owner != nil {
		r.controller[object.Metadata.UID] = owner.UID
	}
	by := user{object.Metadata.UID, kind + " " + object.Metadata.Name}
	record := func(to referent) {
		if users := r.users[to]; len(users) == 0 || users[len(users)-1] != by {
			r.users[to] = append(users, by)
		}
	}
	if kind == runner.KindStatefulSet && json.Unmarshal(item, &object) == nil {
		object.Kind = kind
		for _, prefix := range object.ClaimPrefixes() {
			record(referent{runner.KindClaim, prefix})
		}
	}
	eachName(item, func(path, name string) {
		if strings.Contains(path, "secret") || strings.Contains(path, "credential") {
			record(referent{KindSecret, name})
		}
		if strings.Contains(path, "claim") || strings.Contains(path, "pvc") {
			record(referent{runner.KindClaim, name})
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
