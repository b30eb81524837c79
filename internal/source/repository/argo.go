package repository

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"

	"runnergate.io/runnergate/internal/source/files"
	"runnergate.io/runnergate/internal/source/helm"
)

type application struct {
	Source      *argoSource  `json:"source"`
	Sources     []argoSource `json:"sources"`
	Destination struct {
		Namespace string `json:"namespace"`
	} `json:"destination"`
}

// allSources ignores source if there are sources, as Argo CD does.
func (a application) allSources() []argoSource {
	if len(a.Sources) == 0 && a.Source != nil {
		return []argoSource{*a.Source}
	}
	return a.Sources
}

type argoSource struct {
	RepoURL        string        `json:"repoURL"`
	Path           string        `json:"path"`
	Chart          string        `json:"chart"`
	TargetRevision string        `json:"targetRevision"`
	Ref            string        `json:"ref"`
	Helm           *argoHelm     `json:"helm"`
	Kustomize      argoKustomize `json:"kustomize"`
	Directory      struct {
		Recurse bool   `json:"recurse"`
		Include string `json:"include"`
		Exclude string `json:"exclude"`
	} `json:"directory"`
}

type argoHelm struct {
	ReleaseName   string         `json:"releaseName"`
	ValueFiles    []string       `json:"valueFiles"`
	IgnoreMissing bool           `json:"ignoreMissingValueFiles"`
	Values        string         `json:"values"`
	ValuesObject  jsontext.Value `json:"valuesObject,omitempty"`
	Parameters    []struct {
		Name        string `json:"name"`
		Value       string `json:"value"`
		ForceString bool   `json:"forceString"`
	} `json:"parameters"`
}

type argoKustomize struct {
	overlay
	Images            []string          `json:"images"`
	Namespace         string            `json:"namespace"`
	CommonAnnotations map[string]string `json:"commonAnnotations"`
	Replicas          []types.Replica   `json:"replicas"`
}

// application returns a task for each source of an Argo CD Application.
func (r *reader) application(resource *files.Resource, out *result) (tasks []task) {
	spec, ok := specOf[application](resource, out)
	if !ok {
		return nil
	}
	for i, source := range spec.allSources() {
		field := "spec.source"
		if len(spec.Sources) > 0 {
			field = fmt.Sprintf("spec.sources[%d]", i)
		}
		if source.Path == "" && source.Chart == "" && (source.Ref != "" || source.RepoURL == "") {
			continue
		}
		if run := r.argoSource(resource, field, source, spec, out); run != nil {
			key := keyOf(resource.Name, spec.Destination, source)
			tasks = append(tasks, task{key: key, namespace: spec.Destination.Namespace, run: run})
		}
	}
	return tasks
}

func (r *reader) argoSource(
	resource *files.Resource, field string, source argoSource, spec application, out *result,
) func(*result) {
	chart, directory := source.remoteChart(), ""
	if chart.Name == "" {
		if directory = r.resolve(resource, source.RepoURL, source.Path); !files.IsDirectory(directory) {
			chart.Name, directory = path.Base(source.Path), ""
		} else if r.excludes(directory) {
			return nil
		}
	}
	switch hasKustomization := directory != "" && r.builder.In(directory) != nil; {
	case directory == "" && chart.Repository == "" && source.Helm == nil:
		out.reportOtherRepository(resource, field, source.Path, source.RepoURL)
		return nil
	case directory == "" || isChart(directory) && (!hasKustomization || source.Helm != nil):
		rel := releaseOf(resource, field)
		rel.Name, rel.Namespace, rel.Chart = resource.Name, spec.Destination.Namespace, chart
		rel.Chart.Directory = directory
		return func(out *result) {
			if source.Helm != nil {
				r.addArgoValues(&rel, resource, *source.Helm, spec.Sources, out)
			}
			r.addRelease(rel, r.render(rel, out), out)
		}
	case hasKustomization:
		return func(out *result) {
			r.addBuilt(out, r.buildFor(resource, directory, source.Kustomize.changes(), out))
		}
	}
	return func(out *result) { r.argoDirectory(directory, source, out) }
}

// remoteChart returns a zero value for a source in Git. Argo CD writes an OCI registry with or without its scheme.
func (s argoSource) remoteChart() helm.Chart {
	chart := helm.Chart{Repository: s.RepoURL, Name: s.Chart, Version: s.TargetRevision}
	switch {
	case strings.HasPrefix(s.RepoURL, "oci://") && (s.Chart == "" || s.Chart == lastPart(s.RepoURL)):
		chart.Repository, chart.Name = path.Split(strings.TrimSuffix(s.RepoURL, "/"))
	case s.Chart == "":
		return helm.Chart{}
	case !strings.Contains(s.RepoURL, "://"):
		chart.Repository = "oci://" + s.RepoURL
	}
	if prefix, name := path.Split(chart.Name); prefix != "" && strings.HasPrefix(chart.Repository, "oci://") {
		chart.Repository, chart.Name = strings.TrimSuffix(chart.Repository, "/")+"/"+prefix, name
	}
	return chart
}

func (r *reader) addArgoValues(rel *release, from *files.Resource, h argoHelm, sources []argoSource, out *result) {
	rel.Name = cmp.Or(h.ReleaseName, rel.Name)
	for _, file := range h.ValueFiles {
		switch found := r.valueFile(from, file, rel.Chart.Directory, sources); {
		case files.Exists(found):
			r.addValuesFile(rel, found, out)
		case !h.IgnoreMissing && path.Clean(file) != "values.yaml":
			rel.markIncomplete(withoutLogin(file), errors.New("it is not in this repository"))
		}
	}
	if len(h.ValuesObject) > 0 {
		rel.addValuesText(string(h.ValuesObject), rel.origin.Moved(0, "helm.valuesObject"))
	} else {
		rel.addValuesText(h.Values, rel.origin.Moved(0, "helm.values").Whole())
	}
	for _, p := range h.Parameters {
		value := helm.Typed(p.Value)
		if p.ForceString {
			value = p.Value
		}
		rel.Values = rel.Values.Set(p.Name, value)
	}
}

// valueFile returns where an entry of valueFiles is on disk, or "".
func (r *reader) valueFile(from *files.Resource, file, chart string, sources []argoSource) string {
	first, rest, _ := strings.Cut(file, "/")
	if i := slices.IndexFunc(sources, func(s argoSource) bool { return "$"+s.Ref == first }); i >= 0 {
		return r.resolve(from, sources[i].RepoURL, rest)
	}
	switch {
	case chart == "":
		return ""
	case first == "":
		return r.resolve(from, "", rest)
	}
	return filepath.Join(chart, file)
}

func (a argoKustomize) changes() types.Kustomization {
	k := a.kustomization()
	k.Namespace, k.CommonAnnotations, k.Replicas = a.Namespace, a.CommonAnnotations, a.Replicas
	for _, text := range a.Images { // [old=]new[:tag][@digest]
		var image types.Image
		old, replacement, renames := strings.Cut(text, "=")
		if !renames {
			replacement = old
		}
		image.NewName, image.NewTag, image.Digest = util.SplitImageName(replacement)
		if image.Name = image.NewName; renames {
			image.Name = old
		}
		k.Images = append(k.Images, image)
	}
	return k
}

// argoDirectory reads a directory of plain manifests.
func (r *reader) argoDirectory(directory string, source argoSource, out *result) {
	matches := func(pattern, file string) bool { // in Argo CD, a star matches slashes too
		relative := strings.ReplaceAll(filepath.ToSlash(file[len(directory)+1:]), "/", "\x00")
		return doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, "/", "\x00"), relative)
	}
	options := source.Directory
	r.walk(directory, func(below string) bool {
		return options.Recurse && !isChart(below) && r.builder.In(below) == nil
	}, func(file string) {
		if files.IsManifest(file) && matches(cmp.Or(options.Include, "*"), file) && !matches(options.Exclude, file) {
			out.used = append(out.used, file)
			r.foundFile(file, out)
		}
	})
}
