package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// splitter cuts a file into its documents.
type splitter struct {
	source
	documents []*document
}

// withLineFeeds changes the other line endings. To YAML, a carriage return alone ends a line too.
func withLineFeeds(text []byte) []byte {
	if !bytes.ContainsRune(text, '\r') {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

func split(from source, text []byte) []*document {
	text = withLineFeeds(text)
	s := splitter{source: from}
	start, startLine, offset, line := 0, 1, 0, 1
	for content := range bytes.Lines(text) {
		if rest, isMarker := cutMarker(content); isMarker {
			s.addPart(text[start:offset], startLine)
			if start, startLine = offset, line; len(rest) == 0 || rest[0] == '#' {
				start, startLine = offset+len(content), line+1
			}
		}
		offset, line = offset+len(content), line+1
	}
	s.addPart(text[start:], startLine)
	if s.isFull() {
		err := fmt.Errorf("%s: the file is over the limit of %d documents", s.name, maxDocuments)
		return []*document{{Set: Set{Problems: []error{err}}}}
	}
	return s.documents
}

// cutMarker reports whether a line stands between documents, and returns what else is on it.
func cutMarker(line []byte) (rest []byte, isMarker bool) {
	line = bytes.TrimPrefix(line, []byte("\uFEFF")) // as cat leaves it between files from Windows
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return nil, bytes.HasPrefix(line, []byte("%YAML "))
	}
	return bytes.TrimSpace(line[3:]), len(line) == 3 || bytes.ContainsAny(line[3:4], " \t\n#")
}

func (s *splitter) isFull() bool { return len(s.documents) > maxDocuments }

func (s *splitter) add(text []byte, line int, isJSON bool) *document {
	d := &document{source: s.source, line: line, text: text, isJSON: isJSON}
	s.documents = append(s.documents, d)
	return d
}

// addPart adds the JSON values that a part starts with, and the rest as YAML.
func (s *splitter) addPart(text []byte, line int) {
	for first := true; !s.isFull() && len(skipSpace(text)) > 0; first = false {
		length, err := jsonLength(text)
		switch syntax, isBroken := errors.AsType[*jsontext.SyntacticError](err); {
		case isBroken && !first:
			stop := min(int(syntax.ByteOffset), len(bytes.TrimRight(text, " \t\n")))
			s.add(nil, line, true).fail(line+linesIn(text[:stop]), errors.New("broken JSON: it is malformed or cut short here"))
			return
		case err != nil:
			s.add(text, line, false)
			return
		}
		start := bytes.IndexByte(text, '{')
		s.add(text[start:length], line+linesIn(text[:start]), true)
		text, line = text[length:], line+linesIn(text[:length])
	}
}

// jsonLength returns where the JSON object that the text starts with ends.
func jsonLength(text []byte) (int, error) {
	if !bytes.HasPrefix(skipSpace(text), []byte("{")) {
		return 0, io.EOF
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), decoding)
	err := decoder.SkipValue()
	return int(decoder.InputOffset()), err
}

func skipSpace(text []byte) []byte { return bytes.TrimLeft(text, " \t\n") }

func linesIn(text []byte) int { return bytes.Count(text, []byte("\n")) }
