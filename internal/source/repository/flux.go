package repository

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/source/files"
)

// reference names another object, by default in the same namespace.
type reference struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

type fluxKustomization struct {
	overlay
	Path            string     `json:"path"`
	SourceRef       reference  `json:"sourceRef"`
	TargetNamespace string     `json:"targetNamespace"`
	PostBuild       *postBuild `json:"postBuild"`
}

type postBuild struct {
	Substitute         map[string]string `json:"substitute"`
	SubstituteFrom     []reference       `json:"substituteFrom"`
	SubstituteStrategy string            `json:"substituteStrategy"`
}

// specOf decodes an object's spec, and reports it if that fails.
func specOf[T any](resource *files.Resource, out *result) (spec T, ok bool) {
	spec, err := files.SpecOf[T](resource)
	if err != nil && suggestsRunner(resource) {
		out.fail(resource, object.FieldOf(err), object.DecodeError(err))
	} else if err != nil {
		out.unreadable = append(out.unreadable, fmt.Errorf("%s: %w", describe(resource, ""), object.DecodeError(err)))
	}
	return spec, err == nil
}

// suggestsRunner reports whether an object that deploys others, or any of the names that it uses, suggests a runner.
func suggestsRunner(resource *files.Resource, names ...string) bool {
	return files.NamedLikeRunner(append(names, resource.Name)...) || files.LooksLikeRunner(resource.JSON)
}

// keyOf returns a task's key.
func keyOf(parts ...any) string {
	key, _ := json.Marshal(parts) // they were decoded from JSON
	return string(key)
}

func (r *reader) fluxKustomization(resource *files.Resource, out *result) []task {
	spec, ok := specOf[fluxKustomization](resource, out)
	if !ok || spec.SourceRef.Name == "" && spec.Path == "" { // it is a patch
		return nil
	}
	source := r.fluxSource(resource, spec.SourceRef)
	directory := r.resolveFlux(resource, spec.SourceRef, source, spec.Path)
	if !files.IsDirectory(directory) {
		out.reportOtherRepository(resource, "spec.path", spec.Path, source.URL)
		return nil
	} else if r.excludes(directory) {
		return nil
	}
	variables := r.variablesOf(resource, spec.PostBuild)
	key := keyOf(directory, spec.overlay, spec.TargetNamespace, variables)
	return []task{{key: key, run: func(out *result) {
		k := spec.kustomization()
		k.Namespace = spec.TargetNamespace
		r.addSubstituted(resource, variables, r.buildFor(resource, directory, k, out), out)
	}}}
}

// fluxSource is the spec of a GitRepository, HelmRepository, OCIRepository or HelmChart.
type fluxSource struct {
	chartTemplate
	URL      string `json:"url"`
	Insecure bool   `json:"insecure"`
	Ref      struct {
		Tag    string `json:"tag"`
		SemVer string `json:"semver"`
		Digest string `json:"digest"`
	} `json:"ref"`
}

// fluxSource returns a zero value if the source is not in the input.
func (r *reader) fluxSource(from *files.Resource, ref reference) (source fluxSource) {
	if found := r.index.FindSource(from, ref.Kind, cmp.Or(ref.Namespace, from.Namespace), ref.Name); found != nil {
		source, _ = files.SpecOf[fluxSource](found) // whatever it lacks is reported as missing
	}
	return source
}

// resolveFlux returns where a path of a source is on disk, or "".
func (r *reader) resolveFlux(from *files.Resource, ref reference, source fluxSource, path string) string {
	// flux bootstrap gives this name to the repository that it is run on.
	if ref.Name == "flux-system" || source.URL == "" && filepath.Clean("./"+path) != "." {
		return r.resolve(from, "", path)
	}
	return r.resolve(from, cmp.Or(source.URL, ref.Name), path)
}

// fluxResources returns what Flux lists for a directory with no kustomization: its manifests, and the kustomizations
// below it.
func (r *reader) fluxResources(top string) (resources []string) {
	r.walk(top, func(directory string) bool {
		k := r.builder.In(directory)
		if k != nil && !k.IsComponent() {
			resources = append(resources, directory)
		}
		return k == nil && !isChart(directory)
	}, func(path string) {
		if !files.HasExtension(path, ".yaml", ".yml") {
			return
		}
		if text, _ := files.ReadFile(path); objectStart.Match(text) {
			resources = append(resources, path)
		}
	})
	return resources
}
