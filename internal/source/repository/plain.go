package repository

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"runnergate.io/runnergate/internal/source/files"
)

// lockIfLarge lets one large file be held at a time, so that memory does not grow with the cores.
func (r *reader) lockIfLarge(path string) (unlock func()) {
	if info, err := os.Stat(path); err != nil || info.Size() < 1<<20 {
		return func() {}
	}
	r.largeFile.Lock()
	return r.largeFile.Unlock
}

// readError names a file as the user would.
func readError(name string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// namedFile reads a file that the user named, all of which must be objects.
func (r *reader) namedFile(path string, out *result) {
	defer r.lockIfLarge(path)()
	name, read := r.name(path), func() ([]byte, error) { return files.ReadFile(path) }
	if path == "-" {
		name, path, read = files.Stdin, "", func() ([]byte, error) { return files.ReadText(r.Stdin) }
	}
	text, err := read()
	if err != nil {
		out.Problems = append(out.Problems, readError(name, err))
		return
	}
	out.Add(withPath(files.Parse(name, text), path))
}

func withPath(set *files.Set, path string) *files.Set {
	for _, resource := range set.Resources {
		resource.Path = path
	}
	return set
}

// foundFile reads a file of a directory, which may be anything.
func (r *reader) foundFile(path string, out *result) {
	defer r.lockIfLarge(path)()
	name := r.name(path)
	text, err := files.ReadFile(path)
	switch {
	case err != nil:
		mayBeRunner := files.NamedLikeRunner(filepath.Base(path)) || files.IsDirectory(path) || files.LooksLikeRunner(text)
		out.report(mayBeRunner, readError(name, err))
	case isTemplate(path):
		if makesObjects.Match(text) && files.LooksLikeRunner(text) {
			out.reportUncheckedFile(name, "check cannot render it")
		}
	default:
		set := withPath(files.ParseFound(name, text), path)
		if len(set.Problems) > 0 && !makesObjects.Match(text) { // it is an Ansible task or the like
			out.unreadable, set.Problems = append(out.unreadable, set.Problems...), nil
		}
		out.addRead(set, text)
		if set.Skipped > 0 && !slices.ContainsFunc(set.Objects, isRunner) && files.LooksLikeRunner(text) {
			r.skippedRunner(path, text, out)
		}
	}
}

func isRunner(o *files.Object) bool { return o.IsRunner() }

// isTemplate reports whether a file is in a language that makes manifests, and that check does not run.
func isTemplate(path string) bool {
	return files.HasExtension(path, ".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".template", ".gotmpl", ".tftpl", ".tf",
		".jsonnet", ".libsonnet", ".cue")
}

var (
	// makesObjects distinguishes Kubernetes and Helm from the other ways to run a runner, such as Compose or systemd.
	makesObjects = regexp.MustCompile(`(?m)apiVersion|\bkind"?:|containers"?:|githubConfigUrl|^releases:|` +
		`helm_release|kubernetes_\w+"|repository"?:|chart(?:_ref)?"?:`)
	isValues = regexp.MustCompile(`(?m)^(?:releases|\s*githubConfigUrl|controllers):`)
)

func (out *result) reportUncheckedFile(name, why string) {
	out.Problems = append(out.Problems, fmt.Errorf(
		"%s looks like a runner's and was not checked: %s; pipe in what it renders to, or pass --exclude", name, why))
}

// skippedRunner reports a file that mentions a runner and holds no whole object of one.
func (r *reader) skippedRunner(path string, text []byte, out *result) {
	name, directory := r.name(path), filepath.Dir(path)
	switch {
	case filepath.Base(path) == "values.yaml" && isChart(directory):
	case isChart(directory) || isChart(filepath.Dir(directory)):
		if valuesName.MatchString(filepath.Base(path)) {
			out.Notes = append(out.Notes, "Not checked, as no release uses it: "+name+". Pass it with --values.")
		}
	case isValues.Match(text) || valuesName.MatchString(filepath.Base(path)):
		out.reportUncheckedFile(name, "no release in the input uses these Helm values")
	case bytes.Contains(text, []byte("containers:")) && (!objectStart.Match(text) || !versionStart.Match(text)):
		out.reportUncheckedFile(name, "it has no apiVersion and kind at its top level")
	case makesObjects.Match(text): // it is a patch
		out.Notes = append(out.Notes, "Not checked, as it holds no whole object: "+name+".")
	}
}

var (
	valuesName   = regexp.MustCompile(`(?:^|[-_.])values[-_.]`)
	objectStart  = regexp.MustCompile(`(?m)^(?:\{.*)?"?kind"?:`)
	versionStart = regexp.MustCompile(`(?m)^(?:\{.*)?"?apiVersion"?:`)
)

// unusedFile reads a file that nothing in the input uses. Beside a kustomization, that means it is not deployed,
// unless it is what deploys the kustomization.
func (r *reader) unusedFile(path string, out *result) {
	r.foundFile(path, out)
	if r.builder.In(filepath.Dir(path)) == nil {
		return
	}
	before := len(out.Resources)
	out.Resources = slices.DeleteFunc(out.Resources, func(resource *files.Resource) bool {
		return resource.Kind != "Application" && resource.Kind != "ApplicationSet" && resource.Kind != "Kustomization"
	})
	text, _ := files.ReadFile(path) // foundFile has reported an error
	if slices.ContainsFunc(out.Objects, isRunner) || before > len(out.Resources) && files.LooksLikeRunner(text) {
		out.Notes = append(out.Notes, "Not checked, as the kustomization beside it does not list it: "+r.name(path)+".")
	}
	out.Objects = nil
}
