// Package files reads Kubernetes objects from files as kubectl does, and records the file and line of each.
package files

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/runner"
)

// Object is an object that some rule judges, and its place in the input.
type Object struct {
	*runner.Workload
	document *document
	path     string // within the document, such as "items[2].", for an item of a List
	lines    map[string]int
}

// File returns the name of the file that holds the object.
func (o *Object) File() string { return o.document.file }

// Set is everything that was read.
type Set struct {
	Objects []*Object
	// Count includes the objects of kinds that no rule judges.
	Count int
	// Skipped counts patches, values files and other YAML that is no whole object.
	Skipped int
	// Problems name input that could not be read. The rest is read all the same.
	Problems []error

	claims map[types.NamespacedName]*Object
}

// Read reads files, directories and, for "-", standard input. An object that names
// no namespace gets that of its directory's kustomization, or else the one given.
func Read(paths []string, stdin io.Reader, namespace string) *Set {
	set := &Set{claims: map[types.NamespacedName]*Object{}}
	var documents []*document
	var decoders errgroup.Group
	decoders.SetLimit(runtime.GOMAXPROCS(0))
	for _, source := range findSources(paths) {
		text, err := source.read(stdin)
		if err != nil {
			documents = append(documents, &document{file: source.name, problems: []error{err}})
			continue
		}
		for _, d := range split(source, text) {
			documents = append(documents, d)
			decoders.Go(func() error {
				d.decode()
				return nil
			})
		}
	}
	_ = decoders.Wait() // each document keeps its own problems
	set.collect(documents, namespace)
	return set
}

func (s *Set) collect(documents []*document, namespace string) {
	layout := layoutOf(documents)
	for _, d := range documents {
		s.Problems = append(s.Problems, d.problems...)
		if d.inDirectory && layout.patches[filepath.Clean(d.file)] {
			s.Skipped += d.count + d.skipped
			continue
		}
		s.Count, s.Skipped, s.Objects = s.Count+d.count, s.Skipped+d.skipped, append(s.Objects, d.objects...)
	}
	for _, o := range s.Objects {
		o.Metadata.Namespace = cmp.Or(o.Metadata.Namespace, layout.namespaceOf(o.document), namespace)
		if o.IsClaim() {
			s.claims[types.NamespacedName{Namespace: o.Metadata.Namespace, Name: o.Metadata.Name}] = o
		}
	}
}

// Claims looks up the access modes of claims.
type Claims interface {
	AccessModes(ctx context.Context, namespace, name string) ([]corev1.PersistentVolumeAccessMode, bool, error)
}

// Claims answers from the input first, and then from live, which may be nil.
func (s *Set) Claims(live Claims) Claims { return claims{s, live} }

type claims struct {
	set  *Set
	live Claims
}

func (c claims) AccessModes(ctx context.Context, ns, name string) ([]corev1.PersistentVolumeAccessMode, bool, error) {
	if claim := c.set.claims[types.NamespacedName{Namespace: ns, Name: name}]; claim != nil {
		return claim.Spec.AccessModes, true, nil
	}
	if c.live == nil {
		return nil, false, nil
	}
	return c.live.AccessModes(ctx, ns, name)
}

// Namespaces returns the namespaces of the objects.
func (s *Set) Namespaces() (namespaces []string) {
	for _, o := range s.Objects {
		namespaces = append(namespaces, o.Metadata.Namespace)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}
