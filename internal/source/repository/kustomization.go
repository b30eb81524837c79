package repository

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"runnergate.io/runnergate/internal/source/files"
	"runnergate.io/runnergate/internal/source/helm"
	"runnergate.io/runnergate/internal/source/kustomize"
)

// standaloneKustomization builds a kustomization that nothing else uses.
func (r *reader) standaloneKustomization(path string, out *result) {
	k := r.builder.Load(path)
	out.root.Name = r.name(filepath.Dir(path))
	r.addBuilt(out, r.build(kustomize.Request{Kustomization: k, Origin: r.outlines.File(path)}, r.name(path), out))
}

// build runs kustomize. The subject names what is built, for messages.
func (r *reader) build(request kustomize.Request, subject string, out *result) []kustomize.Document {
	lacksChart := false
	request.Repository = r.inputOf(request.File).repository
	request.Charts = func(k *kustomize.Kustomization) (documents []kustomize.Document) {
		for i := range k.HelmCharts {
			rendered := r.kustomizeChart(k, i, out)
			documents, lacksChart = append(documents, rendered...), lacksChart || len(rendered) == 0
		}
		return documents
	}
	built, err := r.builder.Build(r.ctx, request)
	out.used = append(out.used, built.Inputs...)
	var left error
	for _, o := range built.Omitted {
		if o.OnlySecrets {
			continue
		}
		near := built.Inputs
		if !o.IsPatch {
			near = append(r.builder.Load(o.File).Inputs(), o.File)
		}
		left = fmt.Errorf("%s: %s was left out: %w", r.name(o.File), withoutLogin(o.Entry), o.Reason)
		out.report(files.NamedLikeRunner(o.Entry) || anyLooksLikeRunner(near), left)
	}
	if err != nil {
		// These cannot be expected to build, as their patches may have nothing to apply to.
		isPartial := request.IsComponent() || lacksChart || len(built.Omitted) > 0 ||
			errors.Is(err, kustomize.ErrNeedsPull)
		isError := !isPartial || anyLooksLikeRunner(built.Inputs)
		if isError && left != nil { // that may be the cause, and then kustomize itself would succeed
			err = fmt.Errorf("%w (%w)", err, left)
		}
		out.report(isError, fmt.Errorf("%s was not built: %w", subject, err))
	}
	return built.Documents
}

var login = regexp.MustCompile(`(://)[^/]*@|\?.*`)

// withoutLogin removes the parts of a URL that may hold a token.
func withoutLogin(url string) string { return login.ReplaceAllString(url, "$1") }

func anyLooksLikeRunner(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		if files.CheckReadable(path, "") != nil {
			return false
		}
		text, _ := files.ReadFile(path) // the start of a long file will do
		return files.LooksLikeRunner(text)
	})
}

// kustomizeChart renders an entry of helmCharts. Kustomize's own generator would download into the repository.
func (r *reader) kustomizeChart(k *kustomize.Kustomization, i int, out *result) []kustomize.Document {
	chart, directory := k.HelmCharts[i], filepath.Dir(k.File)
	entry := r.outlines.FirstDocument(k.File).Moved(0, fmt.Sprintf("helmCharts[%d]", i))
	rel := release{
		Release: helm.Release{
			Name: cmp.Or(chart.ReleaseName, helm.DefaultName), Namespace: cmp.Or(chart.Namespace, k.Namespace),
			Chart: helm.Chart{
				Directory: k.ChartDirectory(chart), Repository: chart.Repo, Name: chart.Name, Version: chart.Version,
			},
		},
		path: k.File, origin: entry,
	}
	rel.subject = func() string { return fmt.Sprintf("%s: chart %s", entry.Position(), chart.Name) }
	addFile := func() {
		if chart.ValuesFile != "" && (chart.ValuesMerge != "replace" || chart.ValuesInline == nil) {
			r.addValuesFile(&rel, filepath.Join(directory, chart.ValuesFile), out)
		}
	}
	addInline := func() { rel.addValues(chart.ValuesInline, entry.Moved(0, "valuesInline")) }
	if chart.ValuesMerge == "merge" {
		addInline()
		addFile()
	} else {
		addFile()
		addInline()
	}
	for _, file := range chart.AdditionalValuesFiles {
		r.addValuesFile(&rel, filepath.Join(directory, file), out)
	}
	return r.render(rel, out)
}

// overlay has the changes that Flux and Argo CD can make to a kustomization, under the names that they give them.
type overlay struct {
	NamePrefix string        `json:"namePrefix"`
	NameSuffix string        `json:"nameSuffix"`
	Components []string      `json:"components"`
	Patches    patches       `json:"patches"`
	Images     []types.Image `json:"images"`
}

// patches are decoded by encoding/json, for which kustomize's types are written.
type patches []types.Patch

func (p *patches) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, (*[]types.Patch)(p)) }

func (o overlay) kustomization() types.Kustomization {
	return types.Kustomization{
		NamePrefix: o.NamePrefix, NameSuffix: o.NameSuffix, Components: o.Components, Patches: o.Patches, Images: o.Images,
	}
}

// buildFor builds a directory with the changes of the object that deploys it.
func (r *reader) buildFor(
	deployer *files.Resource, directory string, spec types.Kustomization, out *result,
) []kustomize.Document {
	request := kustomize.Request{Origin: deployer.Written().Whole()}
	out.root.Name = r.name(directory)
	if k := r.builder.In(directory); k != nil {
		request.Kustomization = k.With(spec)
	} else {
		spec.Resources = r.fluxResources(directory)
		request.Kustomization = kustomize.Overlay(directory, spec)
	}
	return r.build(request, fmt.Sprintf("%s (%s %s)", r.name(directory), deployer.Kind, deployer.Name), out)
}

// reportOtherRepository reports an object that deploys from another repository.
func (out *result) reportOtherRepository(resource *files.Resource, field string, names ...string) {
	if suggestsRunner(resource, names...) {
		out.fail(resource, field, errors.New("its path is not in this repository; check the repository that has it"))
	} else {
		out.otherSoftware++
	}
}
