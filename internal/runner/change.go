package runner

import (
	"bytes"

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

// Compare tells what differs between two versions of an object, given as the
// API server writes them: equal values are then equal bytes.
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
		Rewrites: !bytes.Equal(whole[0].pod(), whole[1].pod()) || scopeFields(old) != scopeFields(updated),
		Grows: updated.Capacity() > old.Capacity() || updated.Spec.MinRunners > old.Spec.MinRunners ||
			updated.Spec.Ordinals != old.Spec.Ordinals,
	}, nil
}

// scopeFields gathers what names a scope outside the pod template.
func scopeFields(o *Object) (fields [3]string) {
	if w := Read(o); w != nil {
		fields = [3]string{w.Written.Text, w.Forge.Address.String(), w.Annotations[ScopeAnnotation]}
	}
	return fields
}
