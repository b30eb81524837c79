package repository

import (
	"bytes"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/source/files"
	"runnergate.io/runnergate/internal/source/kustomize"
)

// variables are those of a Kustomization's postBuild.
type variables struct {
	Known map[string]string
	// Complete is set if no source of variables is missing, so that a default value applies.
	Complete bool
}

// variablesOf reads no Secret, whose values would then be printed. It returns nil if Flux substitutes nothing.
func (r *reader) variablesOf(resource *files.Resource, p *postBuild) *variables {
	if p == nil {
		return nil
	}
	v := &variables{Known: map[string]string{}, Complete: true}
	for _, ref := range p.SubstituteFrom {
		found := r.index.Find(resource, ref.Kind, resource.Namespace, ref.Name)
		if found != nil && ref.Kind == "ConfigMap" && !found.Encrypted {
			maps.Copy(v.Known, found.Data())
		} else {
			v.Complete = false
		}
	}
	maps.Copy(v.Known, p.Substitute)
	if v.Complete && len(v.Known) == 0 && p.SubstituteStrategy != "Always" {
		return nil
	}
	return v
}

// variable matches an escaped $, a variable with an optional default, or the start of one with a string function.
var variable = regexp.MustCompile(`\$\$|\$\{(\w+)(?::?[-=]([^${}]*))?\}|\$\{(\w+)[%#/^,]`)

// substitute fills in an object's variables. It works on YAML, as Flux does, so that a value can become a number.
// A variable of unknown value stays as it is. Of those, it returns the first few names that no source can define.
func (v *variables) substitute(text []byte) (filled []byte, undefined []string) {
	if v == nil || !bytes.Contains(text, []byte("$")) ||
		bytes.Contains(text, []byte(`"kustomize.toolkit.fluxcd.io/substitute":"disabled"`)) {
		return text, nil
	}
	asYAML, err := yaml.JSONToYAML(text)
	if err != nil {
		return text, nil
	}
	bytesLeft := 16 << 20 // past the limit of a document, which refuses it
	filled = variable.ReplaceAllFunc(asYAML, func(use []byte) []byte {
		parts := variable.FindSubmatch(use)
		name := string(parts[1]) + string(parts[3])
		value, known := v.Known[name]
		switch bytesLeft -= len(value); {
		case name == "":
			return []byte("$")
		case bytesLeft < -len(value):
			return nil
		case value == "" && parts[2] != nil && (known || v.Complete):
			return parts[2]
		case known && parts[1] != nil:
			return []byte(value)
		case !known && v.Complete && len(undefined) < 10 && !slices.Contains(undefined, name):
			undefined = append(undefined, name)
		}
		return use
	})
	return filled, undefined
}

// addSubstituted adds the documents of a Flux Kustomization, and reports the undefined variables of its runners.
func (r *reader) addSubstituted(flux *files.Resource, v *variables, documents []kustomize.Document, out *result) {
	undefined := map[*files.Resource][]string{}
	for _, d := range documents {
		var names []string
		d.Text, names = v.substitute(d.Text)
		before := len(out.Resources)
		if r.addBuilt(out, []kustomize.Document{d}); len(names) > 0 && len(out.Resources) > before {
			undefined[out.Resources[before]] = names
		}
	}
	// Outside the input, a parent Kustomization may patch in more variables.
	in := r.inputOf(flux.Path)
	isCertain := in.file == "" && (in.repository == "" || in.repository == in.directory)
	for _, resource := range out.Resources {
		names := undefined[resource]
		if len(names) == 0 || !isPartOfRunner(resource, out.Objects) {
			continue
		}
		message := resource.Position("").String() + ": " + resource.Kind + " " + resource.Name + " uses ${" +
			strings.Join(names, "}, ${") + "}, which Kustomization " + flux.Name + " does not define. " +
			"Flux empties such a variable or, from 2.9, fails. " +
			"Define it, or write $${" + names[0] + "} to leave it to the shell."
		if isCertain {
			out.Problems = append(out.Problems, errors.New(message))
		} else {
			out.Notes = append(out.Notes, message)
		}
	}
}

// isPartOfRunner reports whether a resource is a runner, looks like a runner's, or is a ConfigMap that one mounts.
func isPartOfRunner(resource *files.Resource, objects []*files.Object) bool {
	isMounted := func(v object.Volume) bool {
		return resource.Kind == "ConfigMap" &&
			slices.ContainsFunc(v.ConfigMaps(), func(c *object.ConfigMapSource) bool { return c.Name == resource.Name })
	}
	return files.LooksLikeRunner(resource.JSON) || slices.ContainsFunc(objects, func(o *files.Object) bool {
		return o.IsRunner() && (o.Resource == resource || slices.ContainsFunc(o.Pod.Volumes, isMounted))
	})
}
