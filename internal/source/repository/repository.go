// Package repository reads a GitOps repository as it is committed. It builds kustomizations, renders charts, follows
// what Flux and Argo CD would deploy, and names whatever looks like a runner and could not be read.
package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/util/workqueue"

	"runnergate.io/runnergate/internal/source/files"
	"runnergate.io/runnergate/internal/source/helm"
	"runnergate.io/runnergate/internal/source/kustomize"
)

// Options say what to read.
type Options struct {
	// Paths are files, directories, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Namespace is for objects that get none otherwise.
	Namespace string
	// NamespaceIsAssumed is set if the user did not choose Namespace.
	NamespaceIsAssumed bool
	// Exclude has glob patterns of paths that are not checked.
	Exclude []string
	// Values are files for the charts that no release deploys.
	Values []string
	// Pull allows downloading charts and remote bases.
	Pull bool
	// Worker is a command that calls kustomize.Serve.
	Worker []string
}

// task makes the objects of one root.
type task struct {
	root      *files.Root
	namespace string // for objects that name none
	// unit is the file that the task is for, unless another object deploys it.
	unit string
	// parentUnit is the unit of the task that made the object which deploys it.
	parentUnit string
	// key is equal for tasks with equal results, of which only the first is run. Only a Helm release has none.
	key   string
	depth int
	run   func(*result)
}

// result is what a task made.
type result struct {
	files.Set
	task
	// used are the files that went into it, which are then not read on their own.
	used []string
	// unreadable are the problems of input that does not look like a runner's.
	unreadable []error
	// otherSoftware counts what deploys other software from elsewhere.
	otherSoftware int
	// renderedInFallback is set if a chart was rendered in the fallback namespace, which its objects may then name.
	renderedInFallback bool
}

// reader has the state of one Read. Tasks run concurrently and only read it; it changes between batches of them.
type reader struct {
	Options
	ctx      context.Context //nolint:containedctx // it lives for one call
	inputs   []input
	builder  *kustomize.Builder
	renderer *helm.Renderer
	outlines *files.Outlines
	values   helm.Values

	index          *files.Index
	results        []*result
	used, keys     map[string]bool
	directories    map[string]*files.Root
	releases       []task // wait until the sources and values that they refer to have been read
	tasksLeft      int    // how many more tasks Flux and Argo CD objects may start
	valuesWereUsed bool
	maybeDeployed  map[string]bool // the directories of ApplicationSets that could not be expanded
	largeFile      sync.Mutex
}

// Read returns every object that the input would put in a cluster. Its error is for wrong options; what is wrong with
// the input is in the set.
func Read(ctx context.Context, options Options) (*files.Set, error) {
	scratch, err := os.MkdirTemp("", "runnergate-check")
	if err == nil { // without one, plain files and kustomizations can still be read
		defer os.RemoveAll(scratch)
		scratch, _ = filepath.EvalSymlinks(scratch)
	}
	scratch = cmp.Or(scratch, os.DevNull)
	r := &reader{
		Options: options, ctx: ctx, index: files.NewIndex(),
		used: map[string]bool{}, keys: map[string]bool{}, directories: map[string]*files.Root{},
		maybeDeployed: map[string]bool{},
		renderer:      &helm.Renderer{Pull: options.Pull, Scratch: scratch},
	}
	r.outlines = &files.Outlines{Name: r.name}
	r.builder = &kustomize.Builder{Worker: options.Worker, Pull: options.Pull, Scratch: scratch, Outlines: r.outlines}
	defer r.builder.Close()
	if err := r.readOptions(); err != nil {
		return nil, err
	}
	units := r.findUnits()
	r.tasksLeft = 1000 + 10*len(units)
	r.readUnits(units)
	if len(r.Values) > 0 && !r.valuesWereUsed {
		return nil, errors.New("--values: the input has no chart, other than those that get their values from a release")
	}
	return r.collect(), ctx.Err()
}

// inParallel calls work for each index. Few cores are used, since each may have a child process with its own memory.
func inParallel(count int, work func(i int)) {
	workqueue.ParallelizeUntil(context.Background(), min(runtime.GOMAXPROCS(0), 8), count, work)
}

// runAll runs tasks, then those for what their objects deploy, and so on.
func (r *reader) runAll(tasks []task) {
	for len(tasks) > 0 && r.ctx.Err() == nil {
		results := make([]*result, len(tasks))
		inParallel(len(tasks), func(i int) {
			results[i] = &result{task: tasks[i]}
			tasks[i].run(results[i])
			results[i].DropUnrelated()
			r.place(results[i])
		})
		for _, out := range results {
			r.index.Add(&out.Set)
			for _, path := range out.used {
				r.used[path] = r.used[path] || path != out.unit
			}
		}
		r.results, tasks = append(r.results, results...), nil
		for _, out := range results {
			tasks = append(tasks, r.follow(out)...)
		}
	}
}

// fallbackNamespace returns the namespace for those of a task's objects that get none otherwise.
func (r *reader) fallbackNamespace(out *result) string {
	for directory := range ancestors(out.unit) {
		if r.NamespaceIsAssumed && r.maybeDeployed[directory] {
			return unknownParameter
		}
	}
	return r.Namespace
}

// place gives a result's objects their root and namespace.
func (r *reader) place(out *result) {
	fallback := r.fallbackNamespace(out)
	for _, resource := range out.Resources {
		given := cmp.Or(resource.Namespace, out.namespace)
		resource.NamespaceIsAssumed = r.NamespaceIsAssumed && fallback == r.Namespace &&
			(given == "" || given == fallback && out.renderedInFallback)
	}
	out.Place(out.root, cmp.Or(out.namespace, fallback))
}

const maxDepth = 16

var errTooManyDeployments = errors.New("it is past the limit of 16 levels, or of 10 deployments for each file")

// follow returns the tasks for what a result's objects deploy.
func (r *reader) follow(out *result) (tasks []task) {
	for _, resource := range out.Resources {
		if resource.Path != "" && r.excludes(resource.Path) {
			continue
		}
		for _, t := range r.deployedBy(resource, out) {
			if t.key != "" && r.keys[t.key] {
				continue
			}
			r.keys[t.key], t.root, t.depth = true, &files.Root{Parent: out.root}, out.depth+1
			if r.tasksLeft--; t.depth > maxDepth || r.tasksLeft < 0 {
				out.fail(resource, "", errTooManyDeployments)
				return tasks
			}
			if t.parentUnit = out.unit; t.key == "" {
				r.releases = append(r.releases, t)
			} else {
				tasks = append(tasks, t)
			}
		}
	}
	return tasks
}

func (r *reader) deployedBy(resource *files.Resource, out *result) []task {
	if resource.Unsupported {
		out.fail(resource, "", errors.New("it looks like a runner's, and runnergate does not read this kind"))
		return nil
	}
	switch resource.Kind {
	case "Kustomization":
		return r.fluxKustomization(resource, out)
	case "HelmRelease":
		return []task{{run: func(out *result) { r.helmRelease(resource, out) }}}
	case "HelmChart": // Flux's kind of that name is only a source
		if strings.HasPrefix(resource.APIVersion, "helm.cattle.io/") {
			return []task{{run: func(out *result) { r.k3sChart(resource, out) }}}
		}
	case "Application":
		return r.application(resource, out)
	case "ApplicationSet":
		return r.applicationSet(resource, out)
	}
	return nil
}

// report records input that was not checked: as a problem if it may be a runner's, and otherwise for a note.
func (out *result) report(mayBeRunner bool, err error) {
	if mayBeRunner {
		out.Problems = append(out.Problems, err)
	} else {
		out.unreadable = append(out.unreadable, err)
	}
}

// fail reports an object that deploys something that was not checked.
func (out *result) fail(resource *files.Resource, field string, err error) {
	out.Problems = append(out.Problems, fmt.Errorf("%s was not checked: %w", describe(resource, field), err))
}

func describe(resource *files.Resource, field string) string {
	return fmt.Sprintf("%s: %s %s/%s", resource.Position(field), resource.Kind, resource.Namespace, resource.Name)
}

// addRead adds what was parsed from a text. Its problems count only if it looks like a runner's.
func (out *result) addRead(set *files.Set, text []byte) {
	if len(set.Problems) > 0 && !files.LooksLikeRunner(text) {
		out.unreadable, set.Problems = append(out.unreadable, set.Problems...), nil
	}
	out.Add(set)
}

// addBuilt adds the documents of a build or a release.
func (r *reader) addBuilt(out *result, documents []kustomize.Document) {
	for _, d := range documents {
		name := "a built object"
		if d.Path != "" {
			name = r.name(d.Path) + " (as built)"
		}
		set := files.Parse(name, d.Text)
		for _, resource := range set.Resources {
			resource.Path, resource.Origin = d.Path, d.Origin
		}
		out.addRead(set, d.Text)
	}
}

func (r *reader) collect() *files.Set {
	all := &result{}
	for _, out := range r.results {
		// A file may be read on its own and then turn out to be deployed, as those of Flux's own Kustomization are.
		if !r.used[out.unit] {
			all.Add(&out.Set)
			all.unreadable = append(all.unreadable, out.unreadable...)
			all.otherSoftware += out.otherSoftware
		}
	}
	all.ReadWithFiles()
	all.Problems, all.Notes = distinct(all.Problems, error.Error), distinct(all.Notes, func(s string) string { return s })
	const shown = 20
	unreadable := distinct(all.unreadable, error.Error)
	for _, err := range unreadable[:min(len(unreadable), shown)] {
		all.Notes = append(all.Notes, "Not checked, with no sign of a runner: "+err.Error())
	}
	if more := len(unreadable) - shown; more > 0 {
		all.Notes = append(all.Notes, fmt.Sprintf("Not checked, with no sign of a runner: %d more.", more))
	}
	if all.otherSoftware > 0 {
		all.Notes = append(all.Notes,
			fmt.Sprintf("Releases and sources of other software that were not rendered: %d.", all.otherSoftware))
	}
	return &all.Set
}

// distinct drops repeats, such as each overlay of a base gives.
func distinct[T any](items []T, text func(T) string) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		defer func() { seen[text(item)] = true }()
		return seen[text(item)]
	})
}
