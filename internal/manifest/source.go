package manifest

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 64 << 20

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
	return text, nil
}

// split cuts a file into its documents: JSON values if that is all it holds, or else YAML.
func split(s source, text []byte) []*document {
	if documents := splitJSON(s, text); documents != nil {
		return documents
	}
	var documents []*document
	start, startLine, offset, line := 0, 1, 0, 1
	add := func(end int) {
		if len(bytes.TrimSpace(text[start:end])) > 0 {
			documents = append(documents, &document{file: s.name, inFolder: s.inFolder, line: startLine, text: text[start:end]})
		}
	}
	for content := range bytes.Lines(text) {
		if rest, isMarker := cutMarker(content); isMarker {
			add(offset)
			if start, startLine = offset, line; len(rest) == 0 || rest[0] == '#' {
				start, startLine = offset+len(content), line+1
			}
		}
		offset, line = offset+len(content), line+1
	}
	add(len(text))
	return documents
}

// cutMarker reports whether a line starts or ends a document, and returns what else is on it.
func cutMarker(line []byte) (rest []byte, isMarker bool) {
	line = bytes.TrimPrefix(line, []byte("\uFEFF")) // as cat leaves it between files from Windows
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return nil, false
	}
	return bytes.TrimSpace(line[3:]), len(line) == 3 || bytes.ContainsAny(line[3:4], " \t\r\n#")
}

func splitJSON(s source, text []byte) []*document {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil
	}
	var documents []*document
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), decoding)
	for counted, line := 0, 1; ; {
		value, err := decoder.ReadValue()
		if err == io.EOF { //nolint:errorlint // The decoder returns it bare.
			return documents
		} else if err != nil {
			return nil
		}
		end := int(decoder.InputOffset())
		start := end - len(value)
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		documents = append(documents, &document{file: s.name, inFolder: s.inFolder, line: line, text: text[start:end], isJSON: true})
	}
}
