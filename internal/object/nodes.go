package object

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
)

// maxAffinityBytes bounds the node affinities whose terms are compared in pairs.
const maxAffinityBytes = 8 << 10

// nodeSelection is the part of a pod template that says on which nodes it may run.
type nodeSelection struct {
	Spec struct {
		Selector map[string]string `json:"nodeSelector"`
		Affinity struct {
			Node struct {
				Required jsontext.Value `json:"requiredDuringSchedulingIgnoredDuringExecution"`
			} `json:"nodeAffinity"`
		} `json:"affinity"`
	} `json:"spec"`
}

// mayAddNodes reports whether a changed pod template may run on a node that the old one could not.
func mayAddNodes(before, after jsontext.Value) bool {
	var old, updated nodeSelection
	if cmp.Or(json.Unmarshal(before, &old), json.Unmarshal(after, &updated)) != nil {
		return true
	}
	for label, value := range old.Spec.Selector {
		if now, kept := updated.Spec.Selector[label]; !kept || now != value {
			return true
		}
	}
	return !narrowsAffinity(old.Spec.Affinity.Node.Required, updated.Spec.Affinity.Node.Required)
}

// narrowsAffinity reports whether the old affinity allows every node that the new one does.
// A node has to match one term, and all of that term's requirements.
func narrowsAffinity(before, after jsontext.Value) bool {
	if was := digest(before, false); was == 0 || was == digest(after, false) {
		return true
	}
	var old, updated corev1.NodeSelector
	if len(before)+len(after) > maxAffinityBytes ||
		cmp.Or(json.Unmarshal(before, &old), json.Unmarshal(after, &updated)) != nil {
		return false
	}
	for _, term := range updated.NodeSelectorTerms {
		isImplied := func(was corev1.NodeSelectorTerm) bool {
			return len(was.MatchExpressions)+len(was.MatchFields) > 0 && // an empty term matches no node
				hasAll(term.MatchExpressions, was.MatchExpressions) && hasAll(term.MatchFields, was.MatchFields)
		}
		if !slices.ContainsFunc(old.NodeSelectorTerms, isImplied) {
			return false
		}
	}
	return len(updated.NodeSelectorTerms) > 0
}

func hasAll[T any](have, wanted []T) bool {
	return !slices.ContainsFunc(wanted, func(w T) bool {
		return !slices.ContainsFunc(have, func(h T) bool { return reflect.DeepEqual(h, w) })
	})
}
