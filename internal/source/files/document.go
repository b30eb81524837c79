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
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

// document is one YAML document or JSON value.
type document struct {
	file        string
	inDirectory bool
	line        int
	text        []byte
	isJSON      bool

	objects       []*Object
	count         int
	skipped       int
	items         int           // of its Lists
	kustomization kustomization // zero unless it is one
	problems      []error
	positions     *positions // only while the document is being decoded
}

func (d *document) fail(line int, err error) {
	d.problems = append(d.problems, fmt.Errorf("%s:%d: %w", d.file, line, err))
}

func (d *document) decode() {
	if len(d.problems) > 0 {
		return
	}
	defer d.lockIfLarge()()
	value, err := d.toJSON()
	if err != nil {
		d.failYAML(err)
	} else if !bytes.Equal(value, []byte("null")) {
		d.add(value, place{})
	}
	if d.positions = nil; len(d.objects) == 0 {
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
	Items      []jsontext.Value `json:"items"`
	SOPS       *struct{}        `json:"sops"`
}

func (d *document) add(value jsontext.Value, at place) {
	var h header
	err := json.Unmarshal(value, &h, decoding)
	h.APIVersion, h.Kind = cmp.Or(h.APIVersion, at.itemType.APIVersion), cmp.Or(h.Kind, at.itemType.Kind)
	switch {
	case isKustomization(d.file, h):
		d.skipped++
		_ = json.Unmarshal(value, &d.kustomization, decoding, lenient) // a field of the wrong type is left empty
	case h.SOPS != nil:
		d.skipped++
	case h.APIVersion == "" || h.Kind == "":
		d.addNonObject(h, at)
	case err == nil && strings.HasSuffix(strings.ToLower(h.Kind), "list") && h.Items != nil:
		d.addItems(h, at)
	case object.KindOf(h.APIVersion, h.Kind) != nil || h.APIVersion == "v1" && h.Kind == object.KindClaim:
		d.addObject(value, h, at)
	default:
		d.addOther(h, at)
	}
}

func (d *document) addNonObject(h header, at place) {
	if d.inDirectory && at.depth == 0 {
		d.skipped++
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

var (
	kindName    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
	judgedKinds = append([]object.Kind{{GroupVersionKind: corev1.SchemeGroupVersion.WithKind(object.KindClaim)}},
		object.Kinds...)
)

// addOther counts an object that no rule judges, unless its type is a misspelling of one that they do.
func (d *document) addOther(h header, at place) {
	if !kindName.MatchString(h.Kind) {
		d.fail(d.lineOf(at.path+"kind"), errors.New("a kind is made of ASCII letters, digits and hyphens"))
		return
	}
	group, _, _ := strings.Cut(h.APIVersion, "/")
	for _, k := range judgedKinds {
		sameGroup := strings.EqualFold(group, k.Group) || !strings.Contains(group+k.Group, ".")
		if sameGroup && strings.EqualFold(h.Kind, k.Kind) {
			d.fail(d.lineOf(at.path+"kind"),
				fmt.Errorf("no cluster serves this type: write apiVersion: %s and kind: %s", k.GroupVersion(), k.Kind))
			return
		}
	}
	d.count++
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
	if w := runner.Read(o); d.inDirectory && isPatch(w) {
		d.skipped++
	} else {
		d.count, d.objects = d.count+1, append(d.objects, &Object{Workload: w, document: d, path: at.path})
	}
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
