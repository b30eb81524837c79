package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/source/files"
)

// Metadata is the part of Chart.yaml that matters here.
type Metadata struct {
	Name         string       `json:"name"`
	Type         string       `json:"type"`
	Dependencies []Dependency `json:"dependencies"`
}

// Dependency is a subchart.
type Dependency struct {
	Name       string `json:"name"`
	Alias      string `json:"alias"`
	Version    string `json:"version"`
	Repository string `json:"repository"`
	Condition  string `json:"condition"`
}

// ReadMetadata reads a chart's Chart.yaml, and the requirements.yaml of an old one. Helm reports a broken file.
func ReadMetadata(directory string) (m Metadata) {
	for _, name := range []string{"Chart.yaml", "requirements.yaml"} {
		text, _ := files.ReadFile(filepath.Join(directory, name))
		_ = yaml.Unmarshal(text, &m)
	}
	return m
}

// Directory returns where a file:// dependency of a chart is, or "".
func (d Dependency) Directory(chart string) string {
	if path, isLocal := strings.CutPrefix(d.Repository, "file://"); isLocal {
		return filepath.Join(chart, path)
	}
	return ""
}

func (d Dependency) isEnabled(values Values) bool {
	for path := range strings.SplitSeq(d.Condition, ",") {
		if enabled, isSet := values.get(strings.TrimSpace(path)).(bool); isSet {
			return enabled
		}
	}
	return true
}

func (d Dependency) isVendored(entry os.DirEntry) bool {
	version, isArchive := strings.CutPrefix(entry.Name(), d.Name+"-")
	return entry.Name() == d.Name || isArchive && exactVersion.MatchString(strings.TrimSuffix(version, ".tgz"))
}

const maxDependencyDepth = 4

// withDependencies returns a chart that has all of its dependencies. Few people commit those, and check never writes
// to a repository, so it makes a directory of links. An empty chart takes the place of an unavailable one.
func (h *Renderer) withDependencies(ctx context.Context, r Release, result *Rendered, depth int) (string, error) {
	directory := r.Chart.Directory
	vendored, _ := os.ReadDir(filepath.Join(directory, "charts")) // most charts have none
	missing := slices.DeleteFunc(ReadMetadata(directory).Dependencies,
		func(d Dependency) bool { return slices.ContainsFunc(vendored, d.isVendored) })
	if len(missing) == 0 {
		return directory, nil
	}
	if depth > maxDependencyDepth {
		return "", fmt.Errorf("its dependencies are nested beyond the limit of %d", maxDependencyDepth)
	}
	linked, err := h.link(directory)
	if err != nil {
		return "", err
	}
	defaults, _ := ReadValues(filepath.Join(directory, "values.yaml")) // Helm reports a broken file
	values, added := defaults.Merge(r.Values), map[string]bool{}
	for i, d := range missing {
		chart, err := h.dependency(ctx, r, d, values, result, depth)
		if err == nil && !added[chart] { // aliases share a chart
			added[chart] = true
			err = os.Symlink(chart, filepath.Join(linked, "charts", "added-"+strconv.Itoa(i)+filepath.Ext(chart)))
		}
		if err != nil {
			return "", err
		}
	}
	return linked, nil
}

// dependency returns the path of a subchart.
func (h *Renderer) dependency(
	ctx context.Context, parent Release, d Dependency, values Values, result *Rendered, depth int,
) (string, error) {
	key := cmp.Or(d.Alias, d.Name)
	r := Release{Name: parent.Name, Namespace: parent.Namespace, Values: values.Section(key), Chart: Chart{
		Directory: d.Directory(parent.Chart.Directory), Repository: d.Repository, Name: d.Name, Version: d.Version,
	}}
	var err error
	switch {
	case !d.isEnabled(values):
	case r.Chart.Directory != "":
		if ReadMetadata(r.Chart.Directory).Name != "" {
			return h.withDependencies(ctx, r, result, depth+1)
		}
		err = errors.New("its directory holds no chart")
	case r.isScaleSet():
		var m Manifest
		if m, err = r.scaleSet(); err == nil {
			m.ValuesKey = key
			result.Manifests = append(result.Manifests, m)
		}
	default:
		var archive string
		if archive, err = h.pull(ctx, r.Chart); err == nil {
			return archive, nil
		}
	}
	if err != nil {
		r.Name = key
		result.Omitted = append(result.Omitted, Omission{r, err})
	}
	return h.emptyChart(d.Name)
}

// emptyChart has a version that no dependency asks for, so that it does not hide another copy that is enabled.
func (h *Renderer) emptyChart(name string) (string, error) {
	return h.empty.Get(name, func() (string, error) {
		directory, err := os.MkdirTemp(h.Scratch, "empty")
		if err != nil {
			return "", err
		}
		metadata := fmt.Appendf(nil, "{apiVersion: v2, name: %q, version: 0.0.0}", name)
		return directory, os.WriteFile(filepath.Join(directory, "Chart.yaml"), metadata, 0o600)
	})
}

// link returns a directory of links to a chart's files, with a charts directory of its own.
func (h *Renderer) link(chart string) (string, error) {
	linked, err := os.MkdirTemp(h.Scratch, "chart")
	if err != nil {
		return "", err
	}
	err = os.Mkdir(filepath.Join(linked, "charts"), 0o700)
	for _, directory := range []string{".", "charts"} {
		entries, _ := os.ReadDir(filepath.Join(chart, directory))
		for _, entry := range entries {
			if name := filepath.Join(directory, entry.Name()); name != "charts" {
				err = errors.Join(err, os.Symlink(filepath.Join(chart, name), filepath.Join(linked, name)))
			}
		}
	}
	return linked, err
}
