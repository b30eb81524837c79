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
	"sigs.k8s.io/yaml"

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
		RepoURL     string       `json:"repoURL"`
		Directories []gitPattern `json:"directories"`
		Files       []gitPattern `json:"files"`
	} `json:"git"`
}

type gitPattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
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
		if generated := slices.Concat(g.listed(), r.inGit(resource, g)); len(generated) > 0 {
			all = append(all, generated...)
		} else {
			all = append(all, nil) // the parameters are unknown, but the sources may not use them
		}
	}
	for _, p := range all {
		app, sources := p.application(resource, spec.Template)
		isKnown := len(sources) > 0 && !strings.Contains(keyOf(sources), unknownParameter)
		isLocal := !isKnown && r.mayDeploy(resource, sources)
		switch {
		case isKnown:
			app.Path, app.Root, app.Origin = resource.Path, resource.Root, resource.Written().Moved(0, "spec.template")
			app.Namespace = resource.Namespace
			tasks = append(tasks, r.application(app, out)...)
		case suggestsRunner(resource, p["path"]):
			out.fail(resource, "", errors.New("it looks like a runner's, and check cannot work out its Applications"))
		case isLocal:
			out.Notes = append(out.Notes, describe(resource, "")+" was not expanded, as its parameters are not all known. "+
				"What it may deploy is checked without its namespace and values.")
		default:
			out.otherSoftware++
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

// matching returns the directories or files that patterns select, by their paths from the top of the repository.
func (r *reader) matching(from *files.Resource, url string, patterns []gitPattern, directories bool) (found []string) {
	for _, p := range patterns {
		base, pattern := doublestar.SplitPattern(path.Clean(p.Path))
		if top := r.resolve(from, url, base); top != "" && !p.Exclude {
			_ = doublestar.GlobWalk(os.DirFS(top), pattern, func(match string, entry os.DirEntry) error {
				if directories && entry.IsDir() && entry.Name()[0] != '.' || !directories && entry.Type().IsRegular() {
					found = append(found, path.Join(base, match))
				}
				return nil
			}, doublestar.WithNoFollow()) // a bad pattern matches nothing
		}
	}
	for _, p := range patterns {
		found = slices.DeleteFunc(found, func(match string) bool {
			return p.Exclude && doublestar.MatchUnvalidated(path.Clean(p.Path), match)
		})
	}
	return found
}

// inGit returns the results of a Git generator. A file has the parameters of one Application, or a list of them.
func (r *reader) inGit(from *files.Resource, g generator) (all []parameters) {
	for _, directory := range r.matching(from, g.Git.RepoURL, g.Git.Directories, true) {
		all = append(all, parametersOf(directory))
	}
	for _, file := range r.matching(from, g.Git.RepoURL, g.Git.Files, false) {
		for _, element := range elementsIn(r.resolve(from, "", file)) {
			p := parametersOf(path.Dir(file))
			p["path.filename"] = path.Base(file)
			p.add("", element)
			all = append(all, p)
		}
	}
	return all
}

// elementsIn returns one element with no parameters for a file that cannot be read.
func elementsIn(file string) (elements []json.RawMessage) {
	text, err := files.ReadFile(file)
	if err != nil || files.CheckSyntax(file, text) != nil {
		text = nil
	}
	if text, _ = yaml.YAMLToJSON(text); json.Unmarshal(text, &elements) != nil || elements == nil {
		return []json.RawMessage{text}
	}
	return elements
}

func parametersOf(directory string) parameters {
	name := path.Base(directory)
	p := parameters{"path": directory, "path.path": directory, "path.basename": name, "path.basenameNormalized": name}
	for i, segment := range strings.Split(directory, "/") {
		p[fmt.Sprintf("path[%d]", i)], p[fmt.Sprintf("index .path.segments %d", i)] = segment, segment
	}
	return p
}

// mayDeploy records the directories of this repository that an Application with unknown parameters may deploy from.
func (r *reader) mayDeploy(set *files.Resource, sources []argoSource) (found bool) {
	for _, source := range sources {
		known, _, isPartial := strings.Cut(source.Path, unknownParameter)
		if isPartial {
			known, _ = path.Split(known)
		}
		if source.Path == "" || r.inputOf(set.Path).isOtherRepository(source.RepoURL, path.Clean(source.Path)) {
			continue
		}
		if directory := r.resolve(set, "", known); directory != "" {
			r.maybeDeployed[directory], found = true, true
		}
	}
	return found
}

var templateAction = regexp.MustCompile(`\{\{-?\s*\.?(.*?)\s*-?\}\}`)

// unknownParameter is a placeholder, so that a name or a namespace with it counts as unknown.
const unknownParameter = "${generated}"

// application fills in the template. It returns no sources if the result is not a valid Application.
func (p parameters) application(set *files.Resource, template []byte) (*files.Resource, []argoSource) {
	bytesLeft := 4 << 20 // a value may be used many times
	text := templateAction.ReplaceAllFunc(template, func(action []byte) []byte {
		value, known := p[string(templateAction.FindSubmatch(action)[1])]
		if bytesLeft -= len(value); !known || bytesLeft < 0 {
			value = unknownParameter
		}
		quoted, _ := json.Marshal(value) // any string can be
		return quoted[1 : len(quoted)-1]
	})
	head := fmt.Sprintf(`{"apiVersion": %q, "kind": "Application", `, set.APIVersion)
	resources := files.Parse(set.Name, append([]byte(head), text[1:]...)).Resources
	if len(resources) != 1 {
		return nil, nil
	}
	spec, err := files.SpecOf[application](resources[0])
	if err != nil {
		return nil, nil
	}
	sources := spec.allSources()
	for i := range sources {
		if sources[i].Chart == "" {
			sources[i].TargetRevision = "" // only the work tree is read
		}
	}
	return resources[0], sources
}
