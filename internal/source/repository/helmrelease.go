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
	d := deploymentOf(resource, "")
	d.Name = cmp.Or(spec.ReleaseName, strings.TrimPrefix(spec.TargetNamespace+"-"+resource.Name, "-"))
	d.Namespace = cmp.Or(spec.TargetNamespace, resource.GivenNamespace())
	r.findChart(&d, resource, spec, out)
	for _, ref := range spec.ValuesFrom {
		if ref.TargetPath == "" {
			r.addValuesFrom(&d, resource, ref, out)
		}
	}
	d.addValuesText(string(spec.Values), resource.Written().Moved(0, "spec.values"))
	for _, ref := range spec.ValuesFrom {
		if ref.TargetPath != "" { // these override the inline values
			r.addValuesFrom(&d, resource, ref, out)
		}
	}
	documents := r.render(d, out)
	for _, renderer := range spec.PostRenderers {
		if len(documents) > 0 {
			k := kustomize.Overlay(cmp.Or(resource.Path, r.inputs[0].directory), renderer.Kustomize.kustomization())
			request := kustomize.Request{Kustomization: k, Origin: d.origin.Whole(), Extra: documents}
			documents = r.build(request, "the post-renderer of HelmRelease "+resource.Name, out)
		}
	}
	r.addRelease(d, documents, out)
}

func (r *reader) findChart(d *deployment, resource *files.Resource, spec helmRelease, out *result) {
	template := spec.Chart.Spec
	if spec.ChartRef.Name != "" {
		source := r.fluxSource(resource, spec.ChartRef)
		if template = source.chartTemplate; template.Chart == "" {
			repository, name := path.Split(strings.TrimSuffix(source.URL, "/"))
			d.Chart = helm.Chart{
				Repository: repository, Name: cmp.Or(name, spec.ChartRef.Name), PlainHTTP: source.Insecure,
				Version: cmp.Or(source.Ref.Digest, source.Ref.SemVer, source.Ref.Tag),
			}
			return
		}
	}
	source := r.fluxSource(resource, template.SourceRef)
	d.Chart = helm.Chart{Name: path.Base(template.Chart), Version: template.Version, PlainHTTP: source.Insecure}
	if kind := template.SourceRef.Kind; kind == "HelmRepository" || kind == "" {
		d.Chart.Repository = source.URL
		if slices.ContainsFunc(template.ValuesFiles, func(file string) bool { return path.Clean(file) != "values.yaml" }) {
			d.lack("its valuesFiles", errors.New("they are in the chart's archive"))
		}
		return
	}
	directory := r.resolveFlux(resource, template.SourceRef, source, template.Chart)
	if directory != "" && isChart(directory) {
		d.Chart.Directory = directory
		for _, file := range template.ValuesFiles {
			r.addValuesFile(d, cmp.Or(r.resolve(resource, "", file), filepath.Join(directory, file)), out)
		}
	}
}

func (r *reader) addValuesFrom(d *deployment, resource *files.Resource, ref valuesReference, out *result) {
	var text string
	var isKnown bool
	found := r.index.Find(resource, ref.Kind, resource.Namespace, ref.Name)
	if found != nil && !found.Encrypted {
		text, isKnown = found.Data()[cmp.Or(ref.ValuesKey, "values.yaml")]
		d.readsSecret = d.readsSecret || ref.Kind == "Secret" && strings.Contains(text+ref.TargetPath, "github_token")
	}
	switch {
	case isKnown && ref.TargetPath == "":
		d.addValuesText(text, found.Written().Whole())
	case isKnown:
		d.Values = d.Values.Set(ref.TargetPath, helm.Typed(text))
	case ref.Optional && found == nil:
	case ref.TargetPath != "":
		d.Values = d.Values.Set(ref.TargetPath, "${"+cmp.Or(ref.ValuesKey, ref.Name)+"}")
		if ref.TargetPath == "githubConfigUrl" {
			out.Notes = append(out.Notes, d.subject()+": its githubConfigUrl was not read, as "+ref.Kind+" "+ref.Name+
				" is encrypted, or does not have it in the input.")
		}
	default:
		d.lack("the values in "+ref.Kind+" "+ref.Name, errors.New("they are encrypted, or not in the input"))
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
	d := deploymentOf(resource, "")
	repository, name := path.Split(spec.Chart)
	d.Name, d.Namespace = resource.Name, cmp.Or(spec.TargetNamespace, resource.GivenNamespace())
	d.Chart = helm.Chart{Repository: cmp.Or(spec.Repo, repository), Name: name, Version: spec.Version}
	d.addValuesText(spec.ValuesContent, resource.Written().Moved(0, "spec.valuesContent").Whole())
	for _, key := range slices.Sorted(maps.Keys(spec.Set)) {
		d.Values = d.Values.Set(key, helm.Typed(spec.Set[key]))
	}
	r.addRelease(d, r.render(d, out), out)
}
