package repository

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json/jsontext"

	"runnergate.io/runnergate/internal/source/files"
)

type applicationSet struct {
	Generators []generator    `json:"generators"`
	Template   jsontext.Value `json:"template"`
}

// generator has the two kinds whose results follow from the repository alone.
type generator struct {
	List struct {
		Elements []jsontext.Value `json:"elements"`
	} `json:"list"`
	Git struct {
		RepoURL     string `json:"repoURL"`
		Directories []struct {
			Path    string `json:"path"`
			Exclude bool   `json:"exclude"`
		} `json:"directories"`
	} `json:"git"`
}

// parameters are a generator's results for one Application, by their dotted names.
type parameters map[string]string

// applicationSet returns the tasks of the Applications that can be worked out without a cluster.
func (r *reader) applicationSet(resource *files.Resource, out *result) (tasks []task) {
	spec, ok := specOf[applicationSet](resource, out)
	if !ok || len(spec.Template) == 0 {
		return nil
	}
	var all []parameters
	for _, g := range spec.Generators {
		if generated := slices.Concat(g.listed(), r.directoriesOf(resource, g)); len(generated) > 0 {
			all = append(all, generated...)
		} else {
			all = append(all, nil) // the parameters are unknown, but the sources may not use them
		}
	}
	for _, p := range all {
		app, isWhole := p.application(resource, spec.Template)
		switch {
		case isWhole:
			app.Path, app.Root, app.Origin = resource.Path, resource.Root, resource.Written().Moved(0, "spec.template")
			app.Namespace = resource.Namespace
			tasks = append(tasks, r.application(app, out)...)
		case files.NamedLikeRunner(resource.Name, p["path"]) || files.LooksLikeRunner(resource.JSON):
			out.fail(resource, "", errors.New("it looks like a runner's, and check cannot work out its Applications"))
		default:
			out.others++
		}
	}
	return tasks
}

func (g generator) listed() (all []parameters) {
	for _, element := range g.List.Elements {
		p := parameters{}
		p.add("", element)
		all = append(all, p)
	}
	return all
}

func (p parameters) add(name string, value []byte) {
	var members map[string]json.RawMessage
	text := string(value)
	if json.Unmarshal(value, &members) != nil {
		_ = json.Unmarshal(value, &text) // a number or a boolean stays as it is written
		p[name] = text
	}
	for key, member := range members {
		p.add(strings.TrimPrefix(name+"."+key, "."), member)
	}
}

func (r *reader) directoriesOf(from *files.Resource, g generator) (all []parameters) {
	var found []string
	for _, d := range g.Git.Directories {
		base, pattern := doublestar.SplitPattern(path.Clean(d.Path))
		if top := r.resolve(from, g.Git.RepoURL, base); top != "" && !d.Exclude {
			_ = doublestar.GlobWalk(os.DirFS(top), pattern, func(match string, entry os.DirEntry) error {
				if entry.IsDir() && entry.Name()[0] != '.' {
					found = append(found, path.Join(base, match))
				}
				return nil
			}, doublestar.WithNoFollow()) // a bad pattern matches nothing
		}
	}
	for _, d := range g.Git.Directories {
		found = slices.DeleteFunc(found, func(directory string) bool {
			return d.Exclude && doublestar.MatchUnvalidated(path.Clean(d.Path), directory)
		})
	}
	for _, directory := range found {
		name := path.Base(directory)
		p := parameters{"path": directory, "path.path": directory, "path.basename": name, "path.basenameNormalized": name}
		for i, segment := range strings.Split(directory, "/") {
			p[fmt.Sprintf("path[%d]", i)], p[fmt.Sprintf("index .path.segments %d", i)] = segment, segment
		}
		all = append(all, p)
	}
	return all
}

var templateAction = regexp.MustCompile(`\{\{-?\s*\.?(.*?)\s*-?\}\}`)

// unknownParameter is a placeholder, so that a name or a namespace with it counts as unknown.
const unknownParameter = "${generated}"

// application fills in the template. It is whole unless a source depends on an unknown parameter.
func (p parameters) application(set *files.Resource, template []byte) (app *files.Resource, isWhole bool) {
	room := 4 << 20 // a value may be used many times
	text := templateAction.ReplaceAllFunc(template, func(action []byte) []byte {
		value, known := p[string(templateAction.FindSubmatch(action)[1])]
		if room -= len(value); !known || room < 0 {
			value = unknownParameter
		}
		quoted, _ := json.Marshal(value) // any string can be
		return quoted[1 : len(quoted)-1]
	})
	head := fmt.Sprintf(`{"apiVersion": %q, "kind": "Application", `, set.APIVersion)
	resources := files.Parse(set.Name, append([]byte(head), text[1:]...)).Resources
	if len(resources) != 1 {
		return nil, false
	}
	spec, ok := specOf[application](resources[0], &result{})
	sources := spec.Sources
	if spec.Source != nil {
		sources = append(sources, *spec.Source)
	}
	for i := range sources {
		if sources[i].Chart == "" {
			sources[i].TargetRevision = "" // only the work tree is read
		}
	}
	return resources[0], ok && len(sources) > 0 && !strings.Contains(keyOf(sources), unknownParameter)
}
