package repository

import (
	"cmp"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/source/files"
	"runnergate.io/runnergate/internal/source/helm"
)

// input is a path that the user gave. Everywhere else, paths are absolute and lead through no linked directory.
type input struct {
	// given is the directory as the user wrote it.
	given, directory string
	// file is "" for a whole directory, or "-" for standard input.
	file string
	// repository is the top of the Git work tree, or "".
	repository string
}

func (r *reader) readOptions() error {
	for _, path := range r.Paths {
		r.inputs = append(r.inputs, newInput(path))
	}
	for _, pattern := range r.Exclude {
		if !doublestar.ValidatePattern(filepath.ToSlash(pattern)) {
			return fmt.Errorf("--exclude: %q is not a valid pattern", pattern)
		}
	}
	for _, path := range r.Values {
		values, err := helm.ReadValues(path)
		if err != nil {
			return fmt.Errorf("--values: %s: %w", path, err)
		}
		r.values, r.used[newInput(path).file] = r.values.Merge(values), true
	}
	return nil
}

func newInput(path string) input {
	in := input{given: filepath.Clean(path)}
	if path == "-" || !files.IsDirectory(path) {
		in.given, in.file = filepath.Dir(in.given), filepath.Base(path)
	}
	in.directory = realPath(in.given)
	if in.file != "" && path != "-" {
		in.file = filepath.Join(in.directory, in.file)
	}
	for directory := range ancestors(in.directory) {
		if files.Exists(filepath.Join(directory, ".git")) {
			in.repository = directory
			break
		}
	}
	return in
}

func realPath(path string) string {
	path, _ = filepath.Abs(path) // without a working directory, reading the path reports the error
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// ancestors yields a directory and those above it, short of the file system's root.
func ancestors(directory string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for directory != filepath.Dir(directory) && yield(directory) {
			directory = filepath.Dir(directory)
		}
	}
}

func isChart(directory string) bool { return files.Exists(filepath.Join(directory, chartFile)) }

const chartFile = "Chart.yaml"

// inputOf returns the input that holds a path or, failing that, one in the same repository.
func (r *reader) inputOf(path string) input {
	i := slices.IndexFunc(r.inputs, func(in input) bool { return files.IsWithin(in.directory, path) })
	if i < 0 {
		i = slices.IndexFunc(r.inputs, func(in input) bool {
			return in.repository != "" && files.IsWithin(in.repository, path)
		})
	}
	return r.inputs[max(i, 0)]
}

// name returns a path as the user would write it.
func (r *reader) name(path string) string {
	in := r.inputOf(path)
	relative, err := filepath.Rel(in.directory, path)
	if err != nil {
		return path
	}
	return filepath.Join(in.given, relative)
}

// excludes reports whether a pattern matches a path or a directory above it, as seen from the input or from the
// working directory. As in .gitignore, a pattern with no slash matches at any depth.
func (r *reader) excludes(path string) bool {
	if len(r.Exclude) == 0 {
		return false
	}
	in := r.inputOf(path)
	relative, _ := filepath.Rel(in.directory, path) // both are absolute
	return slices.ContainsFunc(r.Exclude, func(pattern string) bool {
		isAnchored := strings.Contains(strings.TrimSuffix(filepath.ToSlash(pattern), "/"), "/")
		pattern = filepath.ToSlash(filepath.Clean(pattern))
		if !isAnchored {
			return matchesTree("**/"+pattern, relative)
		}
		return matchesTree(strings.TrimPrefix(pattern, "/"), relative) || matchesTree(pattern, r.name(path))
	})
}

func matchesTree(pattern, path string) bool {
	path = filepath.ToSlash(path)
	return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path)
}

// walk calls visit for each regular file under a directory, and for what cannot be listed. It does not enter a
// directory for which enter is false, nor one that is hidden, excluded or a part of a chart.
func (r *reader) walk(top string, enter func(directory string) bool, visit func(path string)) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error { // it returns no error
		switch {
		case err != nil:
			visit(path) // reading it reports the error
		case path == top:
		case !entry.IsDir():
			if entry.Name()[0] != '.' && !r.excludes(path) && (entry.Type().IsRegular() || linksToFile(path)) {
				visit(path)
			}
		case holdsNoManifests(path) || r.excludes(path) || !enter(path):
			return fs.SkipDir
		}
		return nil
	})
}

// linksToFile is false for a pipe, which would never end.
func linksToFile(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular()
}

func holdsNoManifests(directory string) bool {
	switch name := filepath.Base(directory); name {
	case "templates", "crds", "files":
		return isChart(filepath.Dir(directory))
	default:
		return name[0] == '.' || name == "node_modules"
	}
}

// resolve returns where a path from the top of a Git repository is on disk, or "" if it is in another repository.
// The input may be a part of a work tree or a copy of one, so the top is looked for above the file that names it.
func (r *reader) resolve(from *files.Resource, url, path string) string {
	in := r.inputOf(from.Path)
	path = filepath.Clean(strings.TrimLeft(path, "/"))
	if !filepath.IsLocal(path) || in.isOtherRepository(url, path) {
		return ""
	}
	tops := []string{in.repository, in.directory}
	if in.repository == "" || path != "." {
		tops = slices.AppendSeq(tops, ancestors(filepath.Dir(cmp.Or(from.Path, in.directory))))
	}
	for _, top := range tops {
		found := realPath(filepath.Join(top, path))
		if top != "" && files.Exists(found) && files.IsWithin(in.repository, found) {
			return found
		}
	}
	return ""
}

var remoteURL = regexp.MustCompile(`(?m)^\s*url\s*=\s*(\S+)`)

// isOtherRepository compares only the last part of a URL, since a repository may have several hosts and schemes.
// With no remote to compare, a path that exists is taken for this repository's, unless it is the top of any.
func (in input) isOtherRepository(url, path string) bool {
	if url == "" || facts.HoldsPlaceholder(url) {
		return false
	}
	top := cmp.Or(in.repository, in.directory)
	names := []string{filepath.Base(top)}
	config, _ := os.ReadFile(filepath.Join(top, ".git", "config")) // a copy has none
	for _, remote := range remoteURL.FindAllSubmatch(config, -1) {
		names = append(names, lastPart(string(remote[1])))
	}
	if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, lastPart(url)) }) {
		return false
	}
	// A fork or a mirror may have another name, but few other repositories share a path of several parts.
	return path == "." || len(names) > 1 && filepath.Dir(path) == "."
}

func lastPart(url string) string {
	url = strings.TrimSuffix(strings.TrimSuffix(url, "/"), ".git")
	return url[strings.LastIndexAny(url, "/:")+1:]
}
