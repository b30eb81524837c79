package manifest

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the file name of standard input.
const Stdin = "stdin"

// source is one file to read.
type source struct {
	name     string
	inFolder bool // it was found, not named, so it need not hold objects
	open     func() (io.ReadCloser, error)
}

func fileSource(name string, inFolder bool) source {
	return source{name: name, inFolder: inFolder, open: func() (io.ReadCloser, error) { return os.Open(name) }}
}

func findSources(paths []string, stdin io.Reader) []source {
	var sources []source
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case path == "-":
			sources = append(sources, source{name: Stdin, open: func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil }})
		case err == nil && info.IsDir():
			sources = append(sources, sourcesIn(path)...)
		default:
			sources = append(sources, fileSource(filepath.Clean(path), false))
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(sources, func(s source) bool {
		defer func() { seen[s.name] = true }()
		return seen[s.name]
	})
}

func sourcesIn(folder string) []source {
	var sources []source
	// Every failure becomes a source that reports it, so the walk itself cannot fail.
	_ = fs.WalkDir(os.DirFS(folder), ".", func(relative string, entry fs.DirEntry, err error) error {
		path := filepath.Join(folder, relative)
		switch {
		case err != nil:
			sources = append(sources, source{name: path, open: func() (io.ReadCloser, error) { return nil, err }})
		case entry.IsDir() && relative != "." && holdsNoManifests(path):
			return fs.SkipDir
		case !entry.IsDir() && isManifestFile(path):
			sources = append(sources, fileSource(path, true))
		}
		return nil
	})
	return sources
}

// holdsNoManifests picks out hidden folders, and a Helm chart's templates, which are not YAML until rendered.
func holdsNoManifests(folder string) bool {
	name := filepath.Base(folder)
	if name != "templates" {
		return strings.HasPrefix(name, ".") || name == "node_modules"
	}
	_, err := os.Stat(filepath.Join(folder, "..", "Chart.yaml"))
	return err == nil
}

func isManifestFile(path string) bool {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) || strings.HasPrefix(filepath.Base(path), ".") {
		return false
	}
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular() // a pipe would never end
}

// read returns the file as UTF-8, going by a byte-order mark as kubectl does.
func (s source) read() ([]byte, error) {
	file, err := s.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s: the file is over the limit of %d MiB", s.name, maxFileBytes>>20)
	}
	if len(text) > maxFileValues && separators(text) > maxFileValues {
		return nil, fmt.Errorf("%s: the file is over the limit of %d million values", s.name, maxFileValues/1_000_000)
	}
	return text, nil
}
