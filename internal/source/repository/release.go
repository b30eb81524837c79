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

// deployment is a Helm release, and where the input gives it.
type deployment struct {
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

func deploymentOf(resource *files.Resource, field string) deployment {
	return deployment{
		subject: func() string { return describe(resource, field) },
		path:    resource.Path, origin: resource.Written().Moved(0, field),
	}
}

func (d *deployment) addValues(values helm.Values, origin files.Origin) {
	d.Values, d.valueOrigins = d.Values.Merge(values), append(d.valueOrigins, origin)
}

func (d *deployment) addValuesText(text string, origin files.Origin) {
	values, err := helm.ParseValues([]byte(text))
	if d.addValues(values, origin); err != nil {
		d.lack("some of its values", err)
		d.Values = d.Values.Merge(helm.Values{"unreadable": text}) // which may show it to be a runner's
	}
}

func (d *deployment) lack(what string, why error) {
	d.incomplete = cmp.Or(d.incomplete, fmt.Errorf("%s could not be read: %w", what, why))
}

func (r *reader) addValuesFile(d *deployment, path string, out *result) {
	var values helm.Values
	err := files.CheckReadable(path, r.inputOf(path).repository)
	if err == nil {
		values, err = helm.ReadValues(path)
	}
	if err != nil {
		d.lack(r.name(path), err)
		return
	}
	d.addValues(values, r.outlines.FirstDocument(path))
	out.used = append(out.used, path)
}

// topChart renders a chart that no release deploys, as helm template does.
func (r *reader) topChart(directory string, out *result) {
	if helm.ReadMetadata(directory).Type == "library" {
		return
	}
	file := filepath.Join(directory, chartFile)
	d := deployment{
		Release: helm.Release{Name: helm.DefaultName, Chart: helm.Chart{Directory: directory}, Values: r.values},
		subject: func() string { return "chart " + r.name(directory) },
		path:    file, origin: r.outlines.File(file),
	}
	for _, path := range r.Values {
		d.valueOrigins = append(d.valueOrigins, r.outlines.FirstDocument(realPath(path)))
	}
	r.addRelease(d, r.render(d, out), out)
}

// addRelease adds the documents that a release was rendered to.
func (r *reader) addRelease(d deployment, documents []kustomize.Document, out *result) {
	out.namespace, out.root.Name = d.Namespace, files.Stdin
	if d.path != "" {
		out.root.Name = r.name(strings.TrimSuffix(d.path, string(filepath.Separator)+chartFile))
	}
	r.addBuilt(out, documents)
	if !d.readsSecret && githubToken.MatchString(d.Values.Section("githubConfigSecret").Text("github_token")) {
		for _, o := range out.Objects {
			o.MarkTokenInValues()
		}
	}
	if len(out.Problems) == 0 && !slices.ContainsFunc(out.Objects, isRunner) && d.LooksLikeRunner() &&
		!slices.ContainsFunc(out.Resources, deploysMore) {
		out.Notes = append(out.Notes, d.subject()+" looks like a runner's, but with its values it renders no runner.")
	}
}

var githubToken = regexp.MustCompile(`^(?:gh[pousr]|github_pat)_\w{30,}`)

func deploysMore(resource *files.Resource) bool {
	return slices.Contains([]string{"Application", "ApplicationSet", "HelmRelease"}, resource.Kind)
}

// render returns the documents of a release, and reports what could not be rendered.
func (r *reader) render(d deployment, out *result) []kustomize.Document {
	if d.Namespace == "" {
		d.Namespace, out.renderedInFallback = r.fallbackNamespace(out), true
	}
	if directory := d.Chart.Directory; directory != "" {
		out.used = append(out.used, chartFiles(directory, 0)...)
		if r.excludes(directory) {
			return nil
		}
		defaults := r.outlines.FirstDocument(filepath.Join(directory, "values.yaml"))
		d.valueOrigins = slices.Insert(d.valueOrigins, 0, defaults)
		d.Chart.Name = helm.ReadMetadata(directory).Name
	}
	rendered, err := r.renderer.Render(r.ctx, d.Release)
	for _, omitted := range rendered.Omitted {
		if omitted.LooksLikeRunner() {
			out.Problems = append(out.Problems, fmt.Errorf(
				"%s: its dependency %s looks like a runner's and was not rendered: %w",
				d.subject(), omitted.Name, omitted.Err))
		} else {
			out.others++
		}
	}
	if err != nil {
		out.reportUnrendered(d, err, rendered.Omitted)
	} else if d.incomplete != nil && d.LooksLikeRunner() {
		out.Problems = append(out.Problems, fmt.Errorf("%s was checked only in part: %w", d.subject(), d.incomplete))
	}
	documents := make([]kustomize.Document, len(rendered.Manifests))
	for i, m := range rendered.Manifests {
		documents[i] = kustomize.Document{Text: m.Text, Path: cmp.Or(m.Template, d.path), Origin: r.originOf(d, m)}
	}
	return documents
}

func (out *result) reportUnrendered(d deployment, err error, omitted []helm.Omission) {
	if len(omitted) > 0 {
		err = fmt.Errorf("it lacks its dependency %s: %w", omitted[0].Name, omitted[0].Err)
	}
	err = cmp.Or(d.incomplete, err)
	switch wasStopped := errors.Is(err, subprocess.ErrLimit); {
	case d.LooksLikeRunner():
		out.Problems = append(out.Problems,
			fmt.Errorf("%s looks like a runner's and was not rendered: %w", d.subject(), err))
	case wasStopped || d.Chart.Directory != "" && len(omitted) == 0:
		out.report(wasStopped, fmt.Errorf("%s was not rendered: %w", d.subject(), err))
	default:
		out.others++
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
func (r *reader) originOf(d deployment, m helm.Manifest) files.Origin {
	layers := []files.Origin{d.origin.Whole()}
	if m.Template != "" {
		layers = append(layers, r.outlines.Template(m.Template))
	}
	if m.FromValues {
		for _, values := range d.valueOrigins {
			layers = append(layers, values.Moved(1, m.ValuesKey))
		}
	}
	return files.Layered(layers...)
}
