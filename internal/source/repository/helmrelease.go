package repository

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"runnergate.io/runnergate/internal/source/files"
	"runnergate.io/runnergate/internal/source/helm"
	"runnergate.io/runnergate/internal/source/kustomize"
)

type helmRelease struct {
	ReleaseName     string `json:"releaseName"`
	TargetNamespace string `json:"targetNamespace"`
	Chart           struct {
		Spec chartTemplate `json:"spec"`
	} `json:"chart"`
	ChartRef      reference         `json:"chartRef"`
	Values        jsontext.Value    `json:"values"`
	ValuesFrom    []valuesReference `json:"valuesFrom"`
	PostRenderers []struct {
		Kustomize overlay `json:"kustomize"`
	} `json:"postRenderers"`
}

type chartTemplate struct {
	Chart       string    `json:"chart"`
	Version     string    `json:"version"`
	SourceRef   reference `json:"sourceRef"`
	ValuesFiles []string  `json:"valuesFiles"`
}

type valuesReference struct {
	reference
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Optional   bool   `json:"optional"`
}

// helmRelease renders a HelmRelease of Flux.
func (r *reader) helmRelease(resource *files.Resource, out *result) {
	spec, ok := specOf[helmRelease](resource, out)
	if !ok {
		return
	}
	rel := releaseOf(resource, "")
	rel.Name = cmp.Or(spec.ReleaseName, strings.TrimPrefix(spec.TargetNamespace+"-"+resource.Name, "-"))
	rel.Namespace = cmp.Or(spec.TargetNamespace, resource.GivenNamespace())
	r.findChart(&rel, resource, spec, out)
	for _, ref := range spec.ValuesFrom {
		if ref.TargetPath == "" {
			r.addValuesFrom(&rel, resource, ref, out)
		}
	}
	rel.addValuesText(string(spec.Values), resource.Written().Moved(0, "spec.values"))
	for _, ref := range spec.ValuesFrom {
		if ref.TargetPath != "" { // these override the inline values
			r.addValuesFrom(&rel, resource, ref, out)
		}
	}
	documents := r.render(rel, out)
	for _, renderer := range spec.PostRenderers {
		if len(documents) > 0 {
			k := kustomize.Overlay(cmp.Or(resource.Path, r.inputs[0].directory), renderer.Kustomize.kustomization())
			request := kustomize.Request{Kustomization: k, Origin: rel.origin.Whole(), Extra: documents}
			documents = r.build(request, "the post-renderer of HelmRelease "+resource.Name, out)
		}
	}
	r.addRelease(rel, documents, out)
}

func (r *reader) findChart(rel *release, resource *files.Resource, spec helmRelease, out *result) {
	template := spec.Chart.Spec
	if spec.ChartRef.Name != "" {
		source := r.fluxSource(resource, spec.ChartRef)
		if template = source.chartTemplate; template.Chart == "" {
			repository, name := path.Split(strings.TrimSuffix(source.URL, "/"))
			rel.Chart = helm.Chart{
				Repository: repository, Name: cmp.Or(name, spec.ChartRef.Name), PlainHTTP: source.Insecure,
				Version: cmp.Or(source.Ref.Digest, source.Ref.SemVer, source.Ref.Tag),
			}
			return
		}
	}
	source := r.fluxSource(resource, template.SourceRef)
	rel.Chart = helm.Chart{Name: path.Base(template.Chart), Version: template.Version, PlainHTTP: source.Insecure}
	if kind := template.SourceRef.Kind; kind == "HelmRepository" || kind == "" {
		rel.Chart.Repository = source.URL
		if slices.ContainsFunc(template.ValuesFiles, func(file string) bool { return path.Clean(file) != "values.yaml" }) {
			rel.markIncomplete("its valuesFiles", errors.New("they are in the chart's archive"))
		}
		return
	}
	directory := r.resolveFlux(resource, template.SourceRef, source, template.Chart)
	if directory != "" && isChart(directory) {
		rel.Chart.Directory = directory
		for _, file := range template.ValuesFiles {
			r.addValuesFile(rel, cmp.Or(r.resolve(resource, "", file), filepath.Join(directory, file)), out)
		}
	}
}

func (r *reader) addValuesFrom(rel *release, resource *files.Resource, ref valuesReference, out *result) {
	var text string
	var isKnown bool
	found := r.index.Find(resource, ref.Kind, resource.Namespace, ref.Name)
	if found != nil && !found.Encrypted {
		text, isKnown = found.Data()[cmp.Or(ref.ValuesKey, "values.yaml")]
		rel.readsSecret = rel.readsSecret || ref.Kind == "Secret" && strings.Contains(text+ref.TargetPath, "github_token")
	}
	switch {
	case isKnown && ref.TargetPath == "":
		rel.addValuesText(text, found.Written().Whole())
	case isKnown:
		rel.Values = rel.Values.Set(ref.TargetPath, helm.Typed(text))
	case ref.Optional && found == nil:
	case ref.TargetPath != "":
		rel.Values = rel.Values.Set(ref.TargetPath, "${"+cmp.Or(ref.ValuesKey, ref.Name)+"}")
		if ref.TargetPath == "githubConfigUrl" {
			out.Notes = append(out.Notes, rel.subject()+": its githubConfigUrl was not read, as "+ref.Kind+" "+ref.Name+
				" is encrypted, or does not have it in the input.")
		}
	default:
		rel.markIncomplete("the values in "+ref.Kind+" "+ref.Name, errors.New("they are encrypted, or not in the input"))
	}
}

// k3sChart renders a HelmChart of k3s and RKE2.
func (r *reader) k3sChart(resource *files.Resource, out *result) {
	spec, ok := specOf[struct {
		Chart           string            `json:"chart"`
		Repo            string            `json:"repo"`
		Version         string            `json:"version"`
		TargetNamespace string            `json:"targetNamespace"`
		ValuesContent   string            `json:"valuesContent"`
		Set             map[string]string `json:"set"`
	}](resource, out)
	if !ok {
		return
	}
	rel := releaseOf(resource, "")
	repository, name := path.Split(spec.Chart)
	rel.Name, rel.Namespace = resource.Name, cmp.Or(spec.TargetNamespace, resource.GivenNamespace())
	rel.Chart = helm.Chart{Repository: cmp.Or(spec.Repo, repository), Name: name, Version: spec.Version}
	rel.addValuesText(spec.ValuesContent, resource.Written().Moved(0, "spec.valuesContent").Whole())
	for _, key := range slices.Sorted(maps.Keys(spec.Set)) {
		rel.Values = rel.Values.Set(key, helm.Typed(spec.Set[key]))
	}
	r.addRelease(rel, r.render(rel, out), out)
}
