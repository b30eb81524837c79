package files

import (
	"cmp"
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
	name        string
	inDirectory bool  // it was found, not named, so it need not hold objects
	err         error // from listing its directory
}

func findSources(paths []string) (sources []source) {
	for _, path := range paths {
		if info, err := os.Stat(path); path != "-" && err == nil && info.IsDir() {
			sources = append(sources, sourcesIn(path)...)
		} else {
			sources = append(sources, source{name: filepath.Clean(path)})
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(sources, func(s source) bool {
		defer func() { seen[s.name] = true }()
		return seen[s.name]
	})
}

func sourcesIn(directory string) []source {
	var sources []source
	// Every failure becomes a source that reports it, so the walk itself cannot fail.
	_ = fs.WalkDir(os.DirFS(directory), ".", func(relative string, entry fs.DirEntry, err error) error {
		path := filepath.Join(directory, relative)
		switch {
		case err != nil:
			sources = append(sources, source{name: path, err: err})
		case entry.IsDir() && relative != "." && holdsNoManifests(path):
			return fs.SkipDir
		case !entry.IsDir() && isManifestFile(path):
			sources = append(sources, source{name: path, inDirectory: true})
		}
		return nil
	})
	return sources
}

// holdsNoManifests picks out hidden directories, and a Helm chart's templates, which are not YAML until rendered.
func holdsNoManifests(directory string) bool {
	name := filepath.Base(directory)
	if name != "templates" {
		return strings.HasPrefix(name, ".") || name == "node_modules"
	}
	_, err := os.Stat(filepath.Join(directory, "..", "Chart.yaml"))
	return err == nil
}

func isManifestFile(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, extension) || strings.HasPrefix(filepath.Base(path), ".") {
		return false
	}
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular() // a pipe would never end
}

// read returns the file as UTF-8, according to its byte-order mark as kubectl does.
func (s *source) read(input io.Reader) ([]byte, error) {
	if s.name == "-" {
		s.name = Stdin
	} else if file, err := os.Open(s.name); s.err != nil || err != nil {
		return nil, cmp.Or(s.err, err)
	} else {
		defer file.Close()
		input = file
	}
	input = transform.NewReader(input, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(input, maxFileBytes+1))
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
