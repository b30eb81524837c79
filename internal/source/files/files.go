// Package files reads Kubernetes objects from files as kubectl does, and records the file and line of each.
package files

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/client-go/util/workqueue"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

// Stdin is the file name of standard input.
const Stdin = "stdin"

// Resource is an object that some rule judges, that has a bearing on one, or that deploys others.
type Resource struct {
	APIVersion, Kind, Namespace, Name string
	// NamespaceIsAssumed is set if neither the input nor the user gave Namespace.
	NamespaceIsAssumed bool
	// JSON is nil for the kinds that rules judge.
	JSON jsontext.Value
	// Encrypted is set if SOPS has encrypted its values.
	Encrypted bool
	// Unsupported is set for a kind that runnergate cannot read, which seems to hold a runner.
	Unsupported bool
	// Path is the absolute path of the file that it came from, if there is one.
	Path string
	Root *Root
	// Origin finds its fields in the files that it was built from. It is nil for an object that was read as written.
	Origin Origin

	workload *runner.Workload
	document *document
	within   string // the path within the document, such as "items[2]." for an item of a List
}

// GivenNamespace returns the namespace, or "" if it is only assumed.
func (r *Resource) GivenNamespace() string {
	if r.NamespaceIsAssumed {
		return ""
	}
	return r.Namespace
}

func (r *Resource) decode(into any) error { return json.Unmarshal(r.JSON, into, decoding, lenient) }

// SpecOf decodes the fields of a resource's spec that T has. On an error, it returns those that came before it.
func SpecOf[T any](r *Resource) (T, error) {
	var whole struct {
		Spec T `json:"spec"`
	}
	err := r.decode(&whole)
	return whole.Spec, err
}

// Data returns the entries of a ConfigMap or a Secret.
func (r *Resource) Data() map[string]string {
	var content struct {
		Data       map[string]string `json:"data"`
		StringData map[string]string `json:"stringData"`
	}
	_ = r.decode(&content) // what has the wrong type is left out
	data := map[string]string{}
	for key, value := range content.Data {
		if decoded, err := base64.StdEncoding.DecodeString(value); r.Kind == "Secret" && err == nil {
			value = string(decoded)
		}
		data[key] = value
	}
	maps.Copy(data, content.StringData)
	return data
}

// Object is an object that some rule judges.
type Object struct {
	*runner.Workload
	Resource *Resource
	// WithFiles is a runner that declares no scope, as read with its ConfigMaps and Secrets. It may be nil.
	WithFiles *runner.Workload

	index     *Index
	positions map[string]Position
}

// Set is everything that was read.
type Set struct {
	Objects []*Object
	// Resources include those of the Objects.
	Resources []*Resource
	// Count includes the objects that were not kept.
	Count int
	// Skipped counts patches, values files and other YAML that is no whole object.
	Skipped int
	// Problems name input that could not be checked. The rest is read all the same.
	Problems []error
	// Notes name input that was left out on purpose, or that does not look like a runner's.
	Notes []string
}

// Add appends another set.
func (s *Set) Add(other *Set) {
	s.Objects, s.Resources = append(s.Objects, other.Objects...), append(s.Resources, other.Resources...)
	s.Count, s.Skipped = s.Count+other.Count, s.Skipped+other.Skipped
	s.Problems, s.Notes = append(s.Problems, other.Problems...), append(s.Notes, other.Notes...)
}

// Place puts the resources in a root, and those that name no namespace in the one given.
func (s *Set) Place(root *Root, namespace string) {
	for _, r := range s.Resources {
		r.Root, r.Namespace = root, cmp.Or(r.Namespace, namespace)
		if r.workload != nil {
			r.workload.Metadata.Namespace = r.Namespace
		}
	}
}

// DropUnrelated frees the workloads that no rule can find fault with, which are most of a large repository.
// It keeps those that a ConfigMap or Secret may yet show to be runners.
func (s *Set) DropUnrelated() {
	drops := func(w *runner.Workload) bool { return isUnrelated(w) && !usesFiles(w) }
	s.Objects = slices.DeleteFunc(s.Objects, func(o *Object) bool { return drops(o.Workload) })
	s.Resources = slices.DeleteFunc(s.Resources, func(r *Resource) bool { return drops(r.workload) })
}

// ReadWithFiles sets each object's WithFiles, and drops the unrelated ones that are left. The index must be complete.
func (s *Set) ReadWithFiles() {
	s.Objects = slices.DeleteFunc(s.Objects, func(o *Object) bool {
		if usesFiles(o.Workload) && !o.DeclaresScope() && !o.IsChild() {
			if w := runner.ReadWith(o.Object, o); w.IsRunner() {
				o.WithFiles = w
			}
		}
		return o.WithFiles == nil && isUnrelated(o.Workload)
	})
}

// usesFiles reports whether a workload has envFrom, or may start a script in a ConfigMap.
func usesFiles(w *runner.Workload) bool {
	mounts := slices.ContainsFunc(w.Pod.Volumes, func(v object.Volume) bool { return len(v.ConfigMaps()) > 0 })
	return slices.ContainsFunc(w.Containers, func(c object.Placed) bool {
		return len(c.EnvFrom) > 0 || mounts && len(c.Command)+len(c.Args) > 0
	})
}

func isUnrelated(w *runner.Workload) bool {
	if w == nil || w.IsRunner() || w.IsClaim() || len(w.Spec.ClaimTemplates) > 0 {
		return false
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(w.Annotations)), maps.Keys(w.Metadata.Annotations))
	if job := w.Spec.JobTemplate; job != nil {
		keys = slices.AppendSeq(keys, maps.Keys(job.Metadata.Annotations))
	}
	return !slices.ContainsFunc(keys, object.MeantForUs)
}

// Namespaces returns the namespaces of the objects, less those with a placeholder.
func (s *Set) Namespaces() (namespaces []string) {
	for _, o := range s.Objects {
		namespaces = append(namespaces, o.Metadata.Namespace)
	}
	slices.Sort(namespaces)
	return slices.DeleteFunc(slices.Compact(namespaces), facts.HoldsPlaceholder)
}

// Parse reads the documents of a file, each of which must be an object.
func Parse(name string, text []byte) *Set { return parse(source{name: name}, text) }

// ParseFound reads a file that was found in a directory, and so may hold patches and other YAML.
func ParseFound(name string, text []byte) *Set { return parse(source{name: name, mode: found}, text) }

// CheckSyntax returns the first error in YAML that holds no objects, such as values. It applies the limits too.
func CheckSyntax(name string, text []byte) error {
	return cmp.Or(parse(source{name: name, mode: outlined}, text).Problems...)
}

// source is a file, and how to read it.
type source struct {
	name string
	mode mode
}

type mode int

const (
	named    mode = iota
	found         // what is no whole object is skipped
	outlined      // every document is kept, and none is decoded
)

func parse(from source, text []byte) *Set {
	set := &Set{}
	if len(text) > maxFileValues && separators(text) > maxFileValues {
		err := fmt.Errorf("%s: the file is over the limit of %d million values", from.name, maxFileValues/1_000_000)
		return &Set{Problems: []error{err}}
	}
	documents := split(from, text)
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(documents), func(i int) {
		documents[i].decode()
	})
	for _, d := range documents {
		set.Add(&d.Set)
		d.Set = Set{}
	}
	return set
}

// ReadFile returns a file as UTF-8 with line feeds. If the file is too long, it returns the start of it and an error.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadText(file)
}

// ReadText is ReadFile for a stream. It detects the encoding from the byte-order mark, as kubectl does.
func ReadText(input io.Reader) ([]byte, error) {
	input = transform.NewReader(input, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(input, maxFileBytes+1))
	if err == nil && len(text) > maxFileBytes {
		err = fmt.Errorf("the file is over the limit of %d MiB", maxFileBytes>>20)
	}
	return withLineFeeds(text), err
}
