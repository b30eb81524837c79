package repository

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/source/files"
	"runnergate.io/runnergate/internal/source/helm"
)

// unit is a file, a kustomization or a chart. It is read on its own only if no other unit uses it, so a base is judged
// only through its overlays, and a directory only as Flux or Argo CD deploys it.
type unit struct {
	path  string // of the file, the kustomization file or Chart.yaml
	named bool
	// uses are the units that it names, before any build.
	uses []*unit
	// deploys is set if it leads to a Flux Kustomization or an Argo CD Application, which may use any other unit.
	deploys       bool
	visited, done bool
}

func (u *unit) isChart() bool { return filepath.Base(u.path) == chartFile }

// findUnits returns the units of the input, in the order of their paths.
func (r *reader) findUnits() []*unit {
	var units []*unit
	for _, in := range r.inputs {
		if in.file != "" {
			if in.file == "-" || !r.excludes(in.file) {
				units = append(units, &unit{path: in.file, named: true})
			}
			continue
		}
		r.walk(in.directory, func(directory string) bool {
			isSubchart := filepath.Base(filepath.Dir(directory)) == "charts" && isChart(filepath.Join(directory, "../.."))
			return !isSubchart || !isChart(directory)
		}, func(path string) {
			if files.IsManifest(path) || isTemplate(path) || r.builder.IsKustomization(path) || files.IsDirectory(path) {
				units = append(units, &unit{path: path})
			}
		})
	}
	slices.SortStableFunc(units, func(a, b *unit) int { return strings.Compare(a.path, b.path) })
	units = slices.CompactFunc(units, func(a, b *unit) bool { return a.path == b.path })
	inParallel(len(units), func(i int) {
		for _, path := range r.pathsUsedBy(units[i]) {
			units[i].uses = append(units[i].uses, unitsAt(units, path)...)
		}
	})
	return units
}

// unitsAt returns the unit of a file, or all of those under a directory.
func unitsAt(units []*unit, path string) []*unit {
	search := func(path string) (int, bool) {
		return slices.BinarySearchFunc(units, path, func(u *unit, path string) int { return strings.Compare(u.path, path) })
	}
	if i, found := search(path); found {
		return units[i : i+1]
	}
	start, _ := search(path + string(filepath.Separator))
	end, _ := search(path + string(filepath.Separator+1))
	return units[start:end]
}

func mentionsDeployer(text []byte) bool {
	return bytes.Contains(text, []byte("kustomize.toolkit.fluxcd.io/v")) ||
		bytes.Contains(text, []byte("argoproj.io/v")) && bytes.Contains(text, []byte("Application"))
}

// pathsUsedBy only decides the order of reading, so it may return too much.
func (r *reader) pathsUsedBy(u *unit) (paths []string) {
	switch directory := filepath.Dir(u.path); {
	case r.builder.IsKustomization(u.path):
		return r.builder.Load(u.path).Inputs()
	case u.isChart():
		u.deploys = helm.MentionsAny(directory, mentionsDeployer)
		for _, d := range helm.ReadMetadata(directory).Dependencies {
			if local := d.Directory(directory); local != "" {
				paths = append(paths, filepath.Join(realPath(local), chartFile))
			}
		}
		return paths
	case u.named:
		u.deploys = true // it may be a pipe, which can be read only once
		return nil
	}
	defer r.lockIfLarge(u.path)()
	text, _ := files.ReadFile(u.path) // its own task reports an error
	if u.deploys = mentionsDeployer(text); !u.deploys {
		return nil
	}
	for _, resource := range files.ParseFound(u.path, text).Resources {
		resource.Path = u.path
		spec, _ := files.SpecOf[struct { // following it reports an error
			application
			Path      string    `json:"path"`
			SourceRef reference `json:"sourceRef"`
		}](resource)
		if spec.SourceRef.Name != "" {
			paths = append(paths, r.resolveFlux(resource, spec.SourceRef, fluxSource{}, spec.Path))
		}
		for _, source := range spec.allSources() {
			if source.Path != "" {
				paths = append(paths, r.resolve(resource, source.RepoURL, source.Path))
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// usersFirst orders units so that each comes before those that it uses, except within a cycle.
func usersFirst(units []*unit) (ordered []*unit) {
	var visit func(u *unit)
	visit = func(u *unit) {
		if u.visited {
			return
		}
		u.visited = true
		for _, used := range u.uses {
			visit(used)
			u.deploys = u.deploys || used.deploys
		}
		ordered = append(ordered, u)
	}
	for _, u := range slices.Backward(units) {
		visit(u)
	}
	slices.Reverse(ordered)
	return ordered
}

// readUnits reads the units that nothing uses. Each round shows which others those used, until none is left.
func (r *reader) readUnits(units []*unit) {
	for pending := usersFirst(units); r.ctx.Err() == nil; {
		pending = slices.DeleteFunc(pending, func(u *unit) bool { return u.done || r.used[u.path] })
		next := nextUnits(pending)
		if len(r.releases) > 0 && (len(next) == 0 || next[0].isChart() && !next[0].deploys) {
			releases := slices.DeleteFunc(r.releases, func(t task) bool { return r.used[t.parentUnit] })
			r.releases = nil
			r.runAll(releases) // they may use the charts that are left
			continue
		}
		if len(next) == 0 {
			return
		}
		tasks := make([]task, len(next))
		for i, u := range next {
			tasks[i], u.done = r.taskOf(u), true
		}
		r.runAll(tasks)
	}
}

// nextUnits returns units that no pending one uses: first those that deploy others, and charts last.
func nextUnits(pending []*unit) []*unit {
	isUsed := map[*unit]bool{}
	for _, u := range pending {
		for _, used := range u.uses {
			isUsed[used] = isUsed[used] || used != u
		}
	}
	for _, isNext := range []func(*unit) bool{
		func(u *unit) bool { return u.deploys },
		func(u *unit) bool { return !u.isChart() },
		func(*unit) bool { return true },
	} {
		first := slices.IndexFunc(pending, isNext)
		if first < 0 {
			continue
		}
		unused := slices.DeleteFunc(slices.Clone(pending), func(u *unit) bool { return !isNext(u) || isUsed[u] })
		if len(unused) == 0 { // they are in a cycle, as Flux's own Kustomization is with its directory
			return pending[first : first+1]
		}
		slices.SortFunc(unused, func(a, b *unit) int { return strings.Compare(a.path, b.path) })
		return unused
	}
	return nil
}

func (r *reader) taskOf(u *unit) task {
	t, directory := task{unit: u.path, root: &files.Root{}}, filepath.Dir(u.path)
	switch {
	case r.builder.IsKustomization(u.path):
		t.run = func(out *result) { r.standaloneKustomization(u.path, out) }
	case u.isChart():
		r.valuesWereUsed = true
		t.run = func(out *result) { r.standaloneChart(directory, out) }
	default:
		if r.directories[directory] == nil {
			r.directories[directory] = &files.Root{Directory: directory}
		}
		t.root = r.directories[directory]
		t.root.Named = t.root.Named || u.named
		t.run = func(out *result) { r.unusedFile(u.path, out) }
		if u.named {
			t.run = func(out *result) { r.namedFile(u.path, out) }
		}
	}
	return t
}
