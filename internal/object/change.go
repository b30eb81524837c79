package object

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Change is what an update does to a workload.
type Change struct {
	Rewrites bool // the pod template or the scope differs
	Grows    bool // it asks for pods that it did not before
}

// templates holds a pod template whole, where Object keeps only parts of it.
type templates struct {
	Template     jsontext.Value `json:"template"`
	JobTargetRef *templates     `json:"jobTargetRef"`
	JobTemplate  *templates     `json:"jobTemplate"`
	Spec         *templates     `json:"spec"`
}

func (t *templates) pod() jsontext.Value {
	for _, inner := range []*templates{t.Spec, t.JobTemplate, t.JobTargetRef} {
		if inner != nil {
			return inner.pod()
		}
	}
	return t.Template
}

// Compare tells what differs between two versions of an object.
func Compare(before, after []byte) (Change, error) {
	var objects [2]Object
	var whole [2]templates
	for i, text := range [][]byte{before, after} {
		if err := json.Unmarshal(text, &objects[i]); err != nil {
			return Change{}, err
		}
		if err := json.Unmarshal(text, &whole[i]); err != nil {
			return Change{}, err
		}
	}
	old, updated := &objects[0], &objects[1]
	return Change{
		Rewrites: !sameTemplate(whole[0].pod(), whole[1].pod()) || !slices.Equal(scopeFields(old), scopeFields(updated)),
		Grows:    addsPods(old, updated) || updated.Spec.MinRunners > old.Spec.MinRunners,
	}, nil
}

// addsPods compares ranges of ordinals, which start at 0 for every kind but a StatefulSet.
func addsPods(old, updated *Object) bool {
	end := func(o *Object) int64 { return int64(o.Spec.Ordinals.Start) + int64(o.Capacity()) }
	return updated.Capacity() > 0 && (updated.Spec.Ordinals.Start < old.Spec.Ordinals.Start || end(updated) > end(old))
}

// sameTemplate overlooks empty values. A custom resource is stored as it was
// sent, and a controller's typed update adds some that the next apply removes.
func sameTemplate(a, b jsontext.Value) bool {
	return bytes.Equal(a, b) || reflect.DeepEqual(content(a), content(b))
}

func content(template jsontext.Value) any {
	var tree any
	_ = json.Unmarshal(template, &tree) // it has been decoded once already, or is absent
	return pruned(tree)
}

// pruned returns a value less its null and empty members, or nil if nothing is left.
func pruned(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, member := range v {
			if v[key] = pruned(member); v[key] == nil {
				delete(v, key)
			}
		}
		if len(v) == 0 {
			return nil
		}
	case []any:
		for i := range v {
			v[i] = pruned(v[i])
		}
		if len(v) == 0 {
			return nil
		}
	}
	return value
}

// triggerScopeKeys are the parameters with which KEDA's runner scalers name a forge and a scope.
var triggerScopeKeys = []string{
	"address", "githubApiURL", "githubAPIURL", "runnerScope", "global", "org", "owner", "repo", "repos",
}

// scopeFields returns the values outside the pod template that name a forge or a scope.
func scopeFields(o *Object) []string {
	s := &o.Spec
	fields := []string{s.GitHubConfigURL, s.Repository, s.Organization, s.Enterprise, s.TriggerEnvFrom}
	if s.Template == nil && s.JobTemplate == nil && s.JobTargetRef == nil {
		fields = append(fields, o.Metadata.Annotations[ScopeAnnotation])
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
