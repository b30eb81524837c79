package files

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"runnergate.io/runnergate/internal/object"
)

// Some resources are also indexed by what they apply to, under these kinds.
const (
	autoscalerOf    = "autoscaler of " // followed by the target's kind
	secretGenerator = "generator of Secret"
)

// target returns the kind and name under which a resource is also indexed, or empty strings.
func (r *Resource) target() (kind, name string) {
	if a := r.autoscaler(); a != nil {
		kind, name = a.Target()
		return autoscalerOf + kind, name
	}
	if r.Kind == "SealedSecret" || r.Kind == "ExternalSecret" {
		name, _ = r.generatedSecret()
		return secretGenerator, name
	}
	return "", ""
}

func (r *Resource) autoscaler() *object.Autoscaler {
	if r == nil || r.Kind != object.KindAutoscaler && r.Kind != object.KindScaledObject {
		return nil
	}
	a := &object.Autoscaler{}
	_ = r.decode(a) // the API server would refuse it, and it then scales nothing
	return a
}

// generatedSecret returns the Secret of a SealedSecret or an ExternalSecret, with no keys unless all of them are known.
func (r *Resource) generatedSecret() (name string, keys []string) {
	spec, err := SpecOf[struct {
		EncryptedData map[string]string `json:"encryptedData"`
		Data          []struct {
			SecretKey string `json:"secretKey"`
		} `json:"data"`
		DataFrom []jsontext.Value `json:"dataFrom"`
		Target   struct {
			Name     string `json:"name"`
			Template struct {
				Data        map[string]string `json:"data"`
				MergePolicy string            `json:"mergePolicy"`
			} `json:"template"`
		} `json:"target"`
	}](r)
	template := spec.Target.Template
	name = cmp.Or(spec.Target.Name, r.Name)
	if len(template.Data) > 0 && template.MergePolicy != "Merge" {
		return name, slices.Sorted(maps.Keys(template.Data))
	} else if err != nil || len(spec.DataFrom) > 0 {
		return name, nil
	}
	keys = slices.AppendSeq(slices.Collect(maps.Keys(spec.EncryptedData)), maps.Keys(template.Data))
	for _, entry := range spec.Data {
		keys = append(keys, entry.SecretKey)
	}
	slices.Sort(keys)
	return name, keys
}

func (o *Object) find(kind, name string) *Resource {
	return o.index.Find(o.Resource, kind, o.Metadata.Namespace, name)
}

// Claim returns a claim that is applied with the object, or nil.
func (o *Object) Claim(name string) *object.Object {
	if r := o.find(object.KindClaim, name); r != nil && r.workload != nil {
		return r.workload.Object
	}
	return nil
}

// Autoscaler returns what scales the object, or nil.
func (o *Object) Autoscaler() *object.Autoscaler {
	return o.find(autoscalerOf+o.Kind, o.Metadata.Name).autoscaler()
}

// ConfigMap returns the data of a ConfigMap that is applied with the object, or nil.
func (o *Object) ConfigMap(name string) map[string]string {
	if r := o.find("ConfigMap", name); r != nil && !r.Encrypted {
		return r.Data()
	}
	return nil
}

// SecretKeys returns the key names of a Secret that is applied with the object, or nil.
func (o *Object) SecretKeys(name string) (keys []string) {
	if r := o.find(object.KindSecret, name); r != nil {
		return slices.Sorted(maps.Keys(r.Data()))
	}
	if r := o.find(secretGenerator, name); r != nil {
		_, keys = r.generatedSecret()
	}
	return keys
}
