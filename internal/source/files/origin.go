package files

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"runnergate.io/runnergate/internal/memo"
)

// Origin finds the fields of a built object in a file that it was built from. It does nothing until it is called,
// since few objects have findings. It returns a match for each path, or nil if the file has no such object.
type Origin func(built *Resource, paths [][]step) []match

// Position returns where the object starts. The origin must not be one that searches by kind and name.
func (o Origin) Position() Position {
	if matches := o(nil, [][]step{nil}); matches != nil {
		return matches[0].Position
	}
	return Position{}
}

// Whole puts every field where the object starts, as a last resort among layers.
func (o Origin) Whole() Origin { return at(o.Position) }

func at(position func() Position) Origin {
	return func(_ *Resource, paths [][]step) []match {
		matches, p := make([]match, len(paths)), position()
		for i := range matches {
			matches[i] = match{Position: p, missing: math.MaxInt}
		}
		return matches
	}
}

// Layered takes each field from the layer that has most of its path. A later layer overrides a value.
func Layered(layers ...Origin) Origin {
	return func(built *Resource, paths [][]step) (best []match) {
		for _, layer := range layers {
			matches := layer(built, paths)
			if best == nil {
				best = matches
			}
			for i, m := range matches {
				if m.missing < best[i].missing || m.missing == 0 && m.isScalar {
					best[i] = m
				}
			}
		}
		return best
	}
}

// Moved is the origin of an object whose first few keys are written as another field, as spec is spec.values.
func (o Origin) Moved(keys int, field string) Origin {
	return func(built *Resource, paths [][]step) []match {
		moved := make([][]step, len(paths))
		for i, path := range paths {
			moved[i] = append(stepsOf(field), path[min(keys, len(path)):]...)
		}
		return o(built, moved)
	}
}

// Written returns where the resource's own fields are written.
func (r *Resource) Written() Origin {
	return func(_ *Resource, paths [][]step) []match {
		if r.Origin != nil {
			return r.Origin(r, paths)
		}
		return r.asWritten(paths)
	}
}

// Outlines reads source files for their positions, each at most once.
type Outlines struct {
	// Name returns how to show an absolute path.
	Name  func(path string) string
	files memo.Map[string, []*Resource]
}

// origin is the origin in the document that choose picks from a file, if it picks one.
func (o *Outlines) origin(path string, choose func(documents []*Resource, built *Resource) *Resource) Origin {
	return func(built *Resource, paths [][]step) []match {
		if r := choose(o.read(path), built); r != nil {
			return r.asWritten(paths)
		}
		return nil
	}
}

// FirstDocument is the origin in a file such as values, which has no kind or name.
func (o *Outlines) FirstDocument(path string) Origin {
	return o.origin(path, func(documents []*Resource, _ *Resource) *Resource {
		if len(documents) == 0 {
			return nil
		}
		return documents[0]
	})
}

// Object is the origin in a manifest, or in the patches of a file or a kustomization.
func (o *Outlines) Object(path string) Origin { return o.origin(path, byName) }

// byName returns the document with the longest name that is a part of the object's, since a build may add to a name.
func byName(documents []*Resource, built *Resource) (best *Resource) {
	for _, r := range documents {
		written, _, _ := strings.Cut(r.Name, "${")
		fits := r.Kind == built.Kind && containsAll(built.Name, strings.Split(written, templated))
		if fits && (best == nil || len(r.Name) > len(best.Name)) {
			best = r
		}
	}
	return best
}

// Template is the origin in a chart's template, where the name may be computed in any way.
func (o *Outlines) Template(path string) Origin {
	return o.origin(path, func(documents []*Resource, built *Resource) *Resource {
		if i := slices.IndexFunc(documents, func(r *Resource) bool { return r.Kind == built.Kind }); i >= 0 {
			return cmp.Or(byName(documents, built), documents[i])
		}
		return nil
	})
}

// File is the origin at a file's first line.
func (o *Outlines) File(path string) Origin {
	return at(func() Position { return Position{o.Name(path), 1} })
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func (o *Outlines) read(path string) []*Resource {
	read, _ := o.files.Get(path, func() ([]*Resource, error) {
		text, _ := ReadFile(path) // it was read for the build; without it, positions are only less exact
		resources := parse(source{o.Name(path), outlined}, withoutActions(text)).Resources
		if len(resources) == 1 && resources[0].Name == "" {
			resources = append(resources, inlinePatches(resources[0].document)...)
		}
		return resources, nil
	})
	return read
}

// inlinePatches returns the objects in a kustomization's block scalars.
func inlinePatches(d *document) (patches []*Resource) {
	t := d.parse()
	if len(t.root.Content) == 0 {
		return nil
	}
	_, list := t.child(t.root.Content[0], &step{key: "patches"})
	if list == nil {
		return nil
	}
	for _, item := range list.Content {
		if _, patch := t.child(item, &step{key: "patch"}); patch != nil && patch.Style == yaml.LiteralStyle {
			inner := &document{source: d.source, line: d.line + patch.Line, text: []byte(patch.Value)}
			inner.decode()
			patches = append(patches, inner.Resources...)
		}
	}
	return patches
}

// templated takes the place of a template action that writes a value.
const templated = "TEMPLATED"

var (
	action        = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	writesNoValue = regexp.MustCompile(`^\{\{-?\s*(?:if|else|end|range|with|define|/\*|\$\w+\s*:?=)|indent|toYaml`)
	actionsAlone  = regexp.MustCompile(`(?m)^[ \t]*(?:` + templated + `[ \t]*)+\r?$`)
)

// withoutActions makes most Helm templates into YAML with the same keys on the same lines.
func withoutActions(text []byte) []byte {
	if !bytes.Contains(text, []byte("{{")) || bytes.HasPrefix(skipSpace(text), []byte(`{"`)) {
		return text
	}
	return actionsAlone.ReplaceAll(action.ReplaceAllFunc(text, func(action []byte) []byte {
		lines := bytes.Repeat([]byte("\n"), linesIn(action))
		if writesNoValue.Match(action) {
			return lines
		}
		return append([]byte(templated), lines...)
	}), nil)
}
