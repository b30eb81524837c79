package object

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
)

// Change is what an update does to a workload.
type Change struct {
	Rewrites bool // the pod template or the scope differs
	Grows    bool // it asks for pods that it did not before
	// NewlyIgnored are the names that it adds to runnergate.io/ignore. That alone is no rewrite.
	NewlyIgnored []string
}

// version is one side of a comparison. Its pod template stays JSON, because
// Object keeps only parts of it, and because decoding it could take far more memory.
type version struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Annotations Annotations `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Spec
		Template     jsontext.Value `json:"template"`
		JobTemplate  *templateOwner `json:"jobTemplate"`
		JobTargetRef *templateOwner `json:"jobTargetRef"`

		Containers     Unread `json:"containers"`
		InitContainers Unread `json:"initContainers"`
		Sidecars       Unread `json:"sidecarContainers"`
		Volumes        Unread `json:"volumes"`
		ClaimTemplates Unread `json:"volumeClaimTemplates"`
	} `json:"spec"`
}

// templateOwner is a CronJob's job template, or a job's spec.
type templateOwner struct {
	annotated
	Spec     *templateOwner `json:"spec"`
	Template jsontext.Value `json:"template"`
}

// template returns the pod template, or nil for a kind that has none.
func (v *version) template() jsontext.Value {
	if job := cmp.Or(v.Spec.JobTemplate, v.Spec.JobTargetRef); job != nil {
		return cmp.Or(job.Spec, job).Template
	}
	return v.Spec.Template
}

// Compare reports what differs between two versions of an object.
func Compare(before, after []byte) (Change, error) {
	var old, updated version
	if err := cmp.Or(json.Unmarshal(before, &old), json.Unmarshal(after, &updated)); err != nil {
		return Change{}, err
	}
	change := Change{Rewrites: !slices.Equal(old.scopeFields(), updated.scopeFields()), Grows: addsPods(&old, &updated)}
	change.NewlyIgnored = newlyIgnored(&old, &updated)
	a, b := old.template(), updated.template()
	if bytes.Equal(a, b) {
		return change, nil
	}
	// A DaemonSet has no replicas: it is scaled by the nodes that it selects.
	isDaemonSet := updated.Kind == KindDaemonSet
	change.Rewrites = change.Rewrites || digest(a, isDaemonSet) != digest(b, isDaemonSet)
	change.Grows = change.Grows || isDaemonSet && mayAddNodes(a, b)
	return change, nil
}

// addsPods compares ranges of ordinals, which start at 0 for every kind but a StatefulSet.
func addsPods(old, updated *version) bool {
	ordinals := func(v *version) (start, end int64) {
		start = int64(v.Spec.Ordinals.Start)
		return start, start + int64((&Object{Kind: v.Kind, Spec: v.Spec.Spec}).Capacity())
	}
	oldStart, oldEnd := ordinals(old)
	start, end := ordinals(updated)
	return end > start && (start < oldStart || end > oldEnd) || updated.Spec.MinRunners > old.Spec.MinRunners
}

// triggerScopeKeys are the parameters with which KEDA's runner scalers name a forge and a scope.
var triggerScopeKeys = []string{
	"address", "githubApiURL", "githubAPIURL", "runnerScope", "global", "org", "owner", "repo", "repos",
}

// scopeFields returns the values outside the pod template that name a forge or a scope.
func (v *version) scopeFields() []string {
	s := &v.Spec
	fields := []string{s.GitHubConfigURL, s.Repository, s.Organization, s.Enterprise, s.TriggerEnvFrom}
	if v.template() == nil {
		fields = append(fields, v.Metadata.Annotations[ScopeAnnotation])
	}
	for _, trigger := range s.Triggers {
		for _, key := range triggerScopeKeys {
			value := cmp.Or(trigger.Metadata[key], trigger.Metadata[key+"FromEnv"])
			if value != "" && strings.HasSuffix(trigger.Type, "-runner") {
				fields = append(fields, key+"="+value)
			}
		}
	}
	return fields
}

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
	isNew := func(term corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(old.NodeSelectorTerms, func(was corev1.NodeSelectorTerm) bool {
			return len(was.MatchExpressions)+len(was.MatchFields) > 0 && // an empty term matches no node
				hasAll(term.MatchExpressions, was.MatchExpressions) && hasAll(term.MatchFields, was.MatchFields)
		})
	}
	return len(updated.NodeSelectorTerms) > 0 && !slices.ContainsFunc(updated.NodeSelectorTerms, isNew)
}

func hasAll[T any](have, wanted []T) bool {
	return !slices.ContainsFunc(wanted, func(w T) bool {
		return !slices.ContainsFunc(have, func(h T) bool { return reflect.DeepEqual(h, w) })
	})
}
