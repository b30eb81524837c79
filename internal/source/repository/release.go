package repository

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/source/files"
	"runnergate.io/runnergate/internal/source/helm"
	"runnergate.io/runnergate/internal/source/kustomize"
	"runnergate.io/runnergate/internal/source/subprocess"
)

// release is a Helm release, and where the input gives it.
type release struct {
	helm.Release
	// subject names it in a message. Finding its line takes time, so it is a function.
	subject func() string
	path    string
	origin  files.Origin
	// valueOrigins are where its values are written, in their order.
	valueOrigins []files.Origin
	// incomplete says why it lacks some of its values.
	incomplete error
	// readsSecret is set if a Secret gives it a GitHub token.
	readsSecret bool
}

func releaseOf(resource *files.Resource, field string) release {
	return release{
		subject: func() string { return describe(resource, field) },
		path:    resource.Path, origin: resource.Written().Moved(0, field),
	}
}

func (rel *release) addValues(values helm.Values, origin files.Origin) {
	rel.Values, rel.valueOrigins = rel.Values.Merge(values), append(rel.valueOrigins, origin)
}

func (rel *release) addValuesText(text string, origin files.Origin) {
	values, err := helm.ParseValues([]byte(text))
	if rel.addValues(values, origin); err != nil {
		rel.markIncomplete("some of its values", err)
		rel.Values = rel.Values.Merge(helm.Values{"unreadable": text}) // which may show it to be a runner's
	}
}

func (rel *release) markIncomplete(what string, why error) {
	rel.incomplete = cmp.Or(rel.incomplete, fmt.Errorf("%s could not be read: %w", what, why))
}

func (r *reader) addValuesFile(rel *release, path string, out *result) {
	var values helm.Values
	err := files.CheckReadable(path, r.inputOf(path).repository)
	if err == nil {
		values, err = helm.ReadValues(path)
	}
	if err != nil {
		rel.markIncomplete(r.name(path), err)
		return
	}
	rel.addValues(values, r.outlines.FirstDocument(path))
	out.used = append(out.used, path)
}

// standaloneChart renders a chart that no release deploys, as helm template does.
func (r *reader) standaloneChart(directory string, out *result) {
	if helm.ReadMetadata(directory).Type == "library" {
		return
	}
	file := filepath.Join(directory, chartFile)
	rel := release{
		Release: helm.Release{Name: helm.DefaultName, Chart: helm.Chart{Directory: directory}, Values: r.values},
		subject: func() string { return "chart " + r.name(directory) },
		path:    file, origin: r.outlines.File(file),
	}
	for _, path := range r.Values {
		rel.valueOrigins = append(rel.valueOrigins, r.outlines.FirstDocument(realPath(path)))
	}
	r.addRelease(rel, r.render(rel, out), out)
}

// addRelease adds the documents that a release was rendered to.
func (r *reader) addRelease(rel release, documents []kustomize.Document, out *result) {
	out.namespace, out.root.Name = rel.Namespace, files.Stdin
	if rel.path != "" {
		out.root.Name = r.name(strings.TrimSuffix(rel.path, string(filepath.Separator)+chartFile))
	}
	r.addBuilt(out, documents)
	if !rel.readsSecret && githubToken.MatchString(rel.Values.Section("githubConfigSecret").Text("github_token")) {
		for _, o := range out.Objects {
			o.MarkTokenInValues()
		}
	}
	if len(out.Problems) == 0 && !slices.ContainsFunc(out.Objects, isRunner) && rel.LooksLikeRunner() &&
		!slices.ContainsFunc(out.Resources, isDeployer) {
		out.Notes = append(out.Notes, rel.subject()+" looks like a runner's, but with its values it renders no runner.")
	}
}

var githubToken = regexp.MustCompile(`^(?:gh[pousr]|github_pat)_\w{30,}`)

func isDeployer(resource *files.Resource) bool {
	return slices.Contains([]string{"Application", "ApplicationSet", "HelmRelease"}, resource.Kind)
}

// render returns the documents of a release, and reports what could not be rendered.
func (r *reader) render(rel release, out *result) []kustomize.Document {
	if rel.Namespace == "" {
		rel.Namespace, out.renderedInFallback = r.fallbackNamespace(out), true
	}
	if directory := rel.Chart.Directory; directory != "" {
		out.used = append(out.used, chartFiles(directory, 0)...)
		if r.excludes(directory) {
			return nil
		}
		defaults := r.outlines.FirstDocument(filepath.Join(directory, "values.yaml"))
		rel.valueOrigins = slices.Insert(rel.valueOrigins, 0, defaults)
		rel.Chart.Name = helm.ReadMetadata(directory).Name
	}
	rendered, err := r.renderer.Render(r.ctx, rel.Release)
	for _, omitted := range rendered.Omitted {
		if omitted.LooksLikeRunner() {
			out.Problems = append(out.Problems, fmt.Errorf(
				"%s: its dependency %s looks like a runner's and was not rendered: %w",
				rel.subject(), omitted.Name, omitted.Err))
		} else {
			out.otherSoftware++
		}
	}
	if err != nil {
		out.reportUnrendered(rel, err, rendered.Omitted)
	} else if rel.incomplete != nil && rel.LooksLikeRunner() {
		out.Problems = append(out.Problems, fmt.Errorf("%s was checked only in part: %w", rel.subject(), rel.incomplete))
	}
	documents := make([]kustomize.Document, len(rendered.Manifests))
	for i, m := range rendered.Manifests {
		documents[i] = kustomize.Document{Text: m.Text, Path: cmp.Or(m.Template, rel.path), Origin: r.originOf(rel, m)}
	}
	return documents
}

func (out *result) reportUnrendered(rel release, err error, omitted []helm.Omission) {
	if len(omitted) > 0 {
		err = fmt.Errorf("it lacks its dependency %s: %w", omitted[0].Name, omitted[0].Err)
	}
	err = cmp.Or(rel.incomplete, err)
	switch wasStopped := errors.Is(err, subprocess.ErrLimit); {
	case rel.LooksLikeRunner():
		out.Problems = append(out.Problems,
			fmt.Errorf("%s looks like a runner's and was not rendered: %w", rel.subject(), err))
	case wasStopped || rel.Chart.Directory != "" && len(omitted) == 0:
		out.report(wasStopped, fmt.Errorf("%s was not rendered: %w", rel.subject(), err))
	default:
		out.otherSoftware++
	}
}

// chartFiles returns the units of a chart and of its local dependencies.
func chartFiles(directory string, depth int) []string {
	paths := []string{filepath.Join(directory, chartFile), filepath.Join(directory, "values.yaml")}
	for _, d := range helm.ReadMetadata(directory).Dependencies {
		if local := d.Directory(directory); local != "" && depth < 4 {
			paths = append(paths, chartFiles(realPath(local), depth+1)...)
		}
	}
	return paths
}

// originOf points at the local template that spells out the object, at the values of an ARC scale set, or else at
// the release.
func (r *reader) originOf(rel release, m helm.Manifest) files.Origin {
	layers := []files.Origin{rel.origin.Whole()}
	if m.Template != "" {
		layers = append(layers, r.outlines.Template(m.Template))
	}
	if m.FromValues {
		for _, values := range rel.valueOrigins {
			layers = append(layers, values.Moved(1, m.ValuesKey))
		}
	}
	return files.Layered(layers...)
}
