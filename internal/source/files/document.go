package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

// document is one YAML document or JSON value.
type document struct {
	source
	line   int
	text   []byte
	isJSON bool
	items  int // of its Lists

	// These two are set only while the document is being decoded.
	Set
	tree *tree
}

func (d *document) fail(line int, err error) {
	d.Problems = append(d.Problems, fmt.Errorf("%s:%d: %w", d.name, line, err))
}

func (d *document) decode() {
	if len(d.Problems) > 0 {
		return
	}
	defer d.lockIfLarge()()
	value, err := d.toJSON()
	if err != nil {
		d.failYAML(err)
	} else if !bytes.Equal(value, []byte("null")) {
		d.add(value, place{})
	}
	if d.tree = nil; len(d.Resources) == 0 {
		d.text = nil
	}
	d.text = bytes.Clone(d.text) // so that the rest of the file can be freed
}

// place is where a value is in its document.
type place struct {
	path     string
	depth    int
	itemType header // of a typed list, whose items need not repeat it
}

// header distinguishes an object from other YAML.
type header struct {
	APIVersion string           `json:"apiVersion"`
	Kind       string           `json:"kind"`
	Metadata   jsontext.Value   `json:"metadata"`
	Items      []jsontext.Value `json:"items"`
	SOPS       *struct{}        `json:"sops"`
}

func (d *document) add(value jsontext.Value, at place) {
	var h header
	err := json.Unmarshal(value, &h, decoding)
	h.APIVersion, h.Kind = cmp.Or(h.APIVersion, at.itemType.APIVersion), cmp.Or(h.Kind, at.itemType.Kind)
	switch {
	case err == nil && h.APIVersion != "" && strings.HasSuffix(strings.ToLower(h.Kind), "list") && h.Items != nil:
		d.addItems(h, at)
	case d.mode == outlined:
		d.keep(h, at)
	case strings.HasPrefix(h.APIVersion, "kustomize.config.k8s.io/"), strings.HasPrefix(h.Kind, "ENC["):
		d.Skipped++
	case h.APIVersion == "" || h.Kind == "":
		d.addNonObject(h, at)
	case object.KindOf(h.APIVersion, h.Kind) != nil || h.APIVersion == "v1" && h.Kind == object.KindClaim:
		d.addObject(value, h, at)
	default:
		d.addOther(value, h, at)
	}
}

func (d *document) keep(h header, at place) *Resource {
	var metadata struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	}
	_ = json.Unmarshal(h.Metadata, &metadata, decoding, lenient) // an object without a name is never looked up
	r := &Resource{
		APIVersion: h.APIVersion, Kind: h.Kind, Namespace: metadata.Namespace, Name: metadata.Name,
		Encrypted: h.SOPS != nil, document: d, within: at.path,
	}
	d.Resources = append(d.Resources, r)
	return r
}

func (d *document) addNonObject(h header, at place) {
	if h.SOPS != nil || d.mode == found && at.depth == 0 {
		d.Skipped++
		return
	}
	missing := "apiVersion"
	if h.Kind == "" {
		missing = "kind"
	}
	d.fail(d.lineOf(at.path), errors.New("this is not a Kubernetes object: it has no "+missing))
}

func (d *document) addItems(h header, at place) {
	if at.depth >= maxListNesting {
		d.fail(d.line, fmt.Errorf("there are Lists within Lists beyond the limit of %d", maxListNesting))
		return
	}
	if d.items += len(h.Items); d.items > maxDocuments {
		d.fail(d.line, fmt.Errorf("the List is over the limit of %d items", maxDocuments))
		return
	}
	for i, item := range h.Items {
		d.add(item, place{
			path:     at.path + "items[" + strconv.Itoa(i) + "].",
			depth:    at.depth + 1,
			itemType: header{APIVersion: h.APIVersion, Kind: strings.TrimSuffix(h.Kind, "List")},
		})
	}
}

var kindName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)

// addOther adds an object that no rule judges, unless its type is a misspelling of one that is read.
func (d *document) addOther(value jsontext.Value, h header, at place) {
	const maxConfigBytes = 256 << 10 // larger ones are dashboards and the like, in every overlay
	if !kindName.MatchString(h.Kind) {
		d.fail(d.lineOf(at.path+"kind"), errors.New("a kind is made of ASCII letters, digits and hyphens"))
		return
	}
	group, version, _ := strings.Cut(h.APIVersion, "/")
	i := slices.IndexFunc(knownKinds, func(k object.Kind) bool {
		bothBuiltIn := !strings.Contains(group+k.Group, ".")
		return strings.EqualFold(h.Kind, k.Kind) && (bothBuiltIn || strings.EqualFold(group, k.Group))
	})
	if i >= 0 {
		k := knownKinds[i]
		k.Version = cmp.Or(k.Version, version, "v1")
		if h.Kind != k.Kind || h.APIVersion != k.GroupVersion().String() {
			d.fail(d.lineOf(at.path+"kind"),
				fmt.Errorf("no cluster serves this type: write apiVersion: %s and kind: %s", k.GroupVersion(), k.Kind))
			return
		}
	}
	d.Count++
	isConfig := h.Kind == "ConfigMap" || strings.HasSuffix(h.Kind, "Secret")
	if i >= 0 && (!isConfig || len(value) < maxConfigBytes) {
		d.keep(h, at).JSON = value.Clone()
	} else if h.Kind != "CustomResourceDefinition" && holdsWorkload(value) && LooksLikeRunner(value) {
		r := d.keep(h, at)
		r.JSON, r.Unsupported = value.Clone(), true
	}
}

// knownKinds are the workloads, and the kinds that deploy one or have a bearing on one. An empty version means any.
var knownKinds = slices.Concat(object.Kinds,
	kindsIn("", "v1", object.KindClaim, "ConfigMap", object.KindSecret),
	kindsIn("bitnami.com", "", "SealedSecret"),
	kindsIn("external-secrets.io", "", "ExternalSecret"),
	kindsIn("autoscaling", "", object.KindAutoscaler),
	kindsIn("keda.sh", "", object.KindScaledObject),
	kindsIn("argoproj.io", "", "Application", "ApplicationSet"),
	kindsIn("helm.cattle.io", "", "HelmChart"),
	kindsIn("kustomize.toolkit.fluxcd.io", "", "Kustomization"),
	kindsIn("helm.toolkit.fluxcd.io", "", "HelmRelease"),
	kindsIn("source.toolkit.fluxcd.io", "", "GitRepository", "HelmRepository", "OCIRepository", "HelmChart"),
)

func kindsIn(group, version string, names ...string) (kinds []object.Kind) {
	for _, name := range names {
		gvk := schema.GroupVersionKind{Group: group, Version: version, Kind: name}
		kinds = append(kinds, object.Kind{GroupVersionKind: gvk})
	}
	return kinds
}

// holdsWorkload reports whether an object of some operator has a pod template or a Helm release in it.
func holdsWorkload(value jsontext.Value) bool {
	return slices.ContainsFunc([]string{`"containers"`, `"chart"`, `"chartRef"`, `"githubConfigUrl"`},
		func(key string) bool { return bytes.Contains(value, []byte(key)) })
}

func (d *document) addObject(value jsontext.Value, h header, at place) {
	if err := checkObjectSize(value); err != nil {
		d.fail(d.line, err)
		return
	}
	o := &object.Object{}
	if err := json.Unmarshal(value, o, decoding); err != nil {
		*o = object.Object{}
		if err := json.Unmarshal(value, o, decoding, lenient); err != nil {
			d.fail(d.lineOf(at.path+object.FieldOf(err)), object.DecodeError(err))
			return
		}
	}
	o.APIVersion, o.Kind = h.APIVersion, h.Kind
	w := runner.Read(o)
	if d.mode == found && isPatch(w) {
		d.Skipped++
		return
	}
	r := d.keep(h, at)
	r.workload = w
	d.Count, d.Objects = d.Count+1, append(d.Objects, &Object{Workload: w, Resource: r})
}

// isPatch reports whether an object lacks what the API server requires.
func isPatch(w *runner.Workload) bool {
	if w.IsClaim() {
		return len(w.Spec.AccessModes) == 0
	}
	if w.Flavor.IsARC() {
		return w.Written.Text == ""
	}
	return len(w.Pod.Containers) == 0 ||
		slices.ContainsFunc(w.Containers, func(c object.Placed) bool { return c.Image == "" })
}
