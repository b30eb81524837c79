package files

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
)

// Root is a group of objects that are applied together: a build, a release, or the plain files of a directory.
type Root struct {
	// Name is how the user would refer to it. It is empty for plain files, which have names of their own.
	Name string
	// Parent holds the Flux or Argo CD object that deploys this root.
	Parent *Root
	// Directory is set for plain files, which may be applied with those of other directories.
	Directory string
	// Named is set for files that the user named, which count for every root.
	Named bool
}

func (r *Root) top() *Root {
	for r.Parent != nil {
		r = r.Parent
	}
	return r
}

// Index finds the resources that an object refers to. It may be read concurrently, between additions.
type Index struct {
	inRoot map[key]*Resource
	byName map[key][]*Resource // without the root or the namespace
}

type key struct {
	root                  *Root
	kind, namespace, name string
}

// NewIndex returns an empty index.
func NewIndex() *Index { return &Index{inRoot: map[key]*Resource{}, byName: map[key][]*Resource{}} }

// Add indexes a set that has been placed. Within a root the last of two equal names counts, as with kubectl apply.
func (x *Index) Add(set *Set) {
	for _, r := range set.Resources {
		x.add(r, r.Kind, r.Name)
		if kind, name := r.target(); kind != "" {
			x.add(r, kind, name)
		}
	}
	for _, o := range set.Objects {
		o.index = x
	}
}

func (x *Index) add(r *Resource, kind, name string) {
	anywhere := key{kind: kind, name: name}
	x.inRoot[key{r.Root, kind, r.Namespace, name}], x.byName[anywhere] = r, append(x.byName[anywhere], r)
}

// Find returns the resource of that name that is applied with another, or nil. It looks in the same root, then in
// the roots that deploy it, and then in those that may belong to the same cluster, if their copies are equal.
func (x *Index) Find(from *Resource, kind, namespace, name string) *Resource {
	for root := from.Root; root != nil; root = root.Parent {
		if r := x.inRoot[key{root, kind, namespace, name}]; r != nil {
			return r
		}
	}
	var nearest []*Resource
	best := 1
	for _, r := range x.byName[key{kind: kind, name: name}] {
		// A root with its own copy of the object is another environment.
		if r.Namespace != namespace || x.inRoot[key{r.Root, from.Kind, from.Namespace, from.Name}] != nil {
			continue
		}
		if n := closeness(from.Root, r.Root); n > best {
			best, nearest = n, []*Resource{r}
		} else if n == best {
			nearest = append(nearest, r)
		}
	}
	return ifAllSame(nearest, func(a, b *Resource) bool { return bytes.Equal(a.JSON, b.JSON) && sameModes(a, b) })
}

// FindSource is Find for the sources of Flux, which usually have a root of their own and get their namespace from
// it. It also returns the only source of that name anywhere.
func (x *Index) FindSource(from *Resource, kind, namespace, name string) *Resource {
	if r := x.Find(from, kind, namespace, name); r != nil {
		return r
	}
	return ifAllSame(x.byName[key{kind: kind, name: name}], func(a, b *Resource) bool { return a.url() == b.url() })
}

func (r *Resource) url() string {
	spec, _ := SpecOf[struct { // whoever uses the source reports an error
		URL string `json:"url"`
	}](r)
	return spec.URL
}

func ifAllSame(candidates []*Resource, same func(a, b *Resource) bool) *Resource {
	if len(candidates) == 0 || slices.ContainsFunc(candidates, func(r *Resource) bool { return !same(r, candidates[0]) }) {
		return nil
	}
	return candidates[0]
}

func sameModes(a, b *Resource) bool {
	return a.workload == nil || b.workload != nil && slices.Equal(a.workload.Spec.AccessModes, b.workload.Spec.AccessModes)
}

// closeness is 0 for roots that do not mix, and otherwise higher the likelier it is that they are applied together.
func closeness(from, to *Root) int {
	const sameCluster = 1 << 20
	switch {
	case from.top() == to.top():
		return sameCluster
	case from.Directory != "" && to.Directory != "":
		const separator = string(filepath.Separator)
		a, b := strings.Split(from.Directory, separator), strings.Split(to.Directory, separator)
		shared := 0
		for shared < min(len(a), len(b)) && a[shared] == b[shared] {
			shared++
		}
		return 1 + shared
	case to.Named:
		return 1
	}
	return 0
}
