package files

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// toJSON converts with kubectl's own library, so that every value means what it does there.
func (d *document) toJSON() ([]byte, error) {
	if d.isJSON {
		return d.text, checkJSONSize(d.text)
	}
	if err := checkSize(d.text); err != nil {
		return nil, err
	}
	value, err := kubeyaml.YAMLToJSON(d.text)
	if err == nil && mayEndEarly(d.text) {
		err = checkEnd(d.text)
	}
	return value, err
}

// mayEndEarly is false for the usual document, a mapping that starts in the first column.
func mayEndEarly(text []byte) bool {
	for line := range bytes.Lines(text) {
		if content := bytes.TrimSpace(line); len(content) > 0 && content[0] != '#' {
			return !unicode.IsLetter(rune(line[0]))
		}
	}
	return false
}

// checkEnd refuses text after the document's value, which the converter would drop unread.
func checkEnd(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if decoder.Decode(&yaml.Node{}) != nil {
		return nil // the converter accepted it, as kubectl would
	}
	if err := decoder.Decode(&yaml.Node{}); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// The parser's errors are fixed strings. The decoder's quote the input, which may be a secret.
var (
	parserError = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not find|found|could not find|` +
		`mapping|block|control|invalid (?:leading|trailing)|exceeded|document contains)[^\n]*)$`)
	countsFromZero = regexp.MustCompile(`^did not find expected (?:key|node|'-'|','|<)|^found undefined tag`)
	unknownAnchor  = regexp.MustCompile(`^yaml: unknown anchor '([\w-]+)'`)
	controlByte    = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]`)
)

func (d *document) failYAML(err error) {
	if _, overLimit := errors.AsType[limitError](err); overLimit {
		d.fail(d.line, err)
	} else if m := parserError.FindStringSubmatch(err.Error()); m != nil {
		line := d.lineOfError(m[1], m[2])
		d.fail(d.line+line-1, errors.New("broken YAML: "+m[2]+d.invisibleCause(line)))
	} else if m := unknownAnchor.FindStringSubmatch(err.Error()); m != nil {
		d.fail(d.lineHolding("*"+m[1]), errors.New("broken YAML: an alias has no anchor; quote a value that starts with *"))
	} else if d.mode == found && !bytes.Contains(d.text, []byte("apiVersion")) {
		d.Skipped++ // valid YAML that has no JSON form
	} else {
		d.fail(d.lineHolding("{{"), errors.New("a key or value has no JSON form, such as an unrendered "+
			"{{ template }} or a value that does not fit its tag"))
	}
}

// lineHolding returns the first line with a text or, failing that, the document's first.
func (d *document) lineHolding(text string) int {
	return d.line + linesIn(d.text[:max(bytes.Index(d.text, []byte(text)), 0)])
}

// lineOfError returns a line of the document, counted from 1.
func (d *document) lineOfError(given, message string) int {
	line, _ := strconv.Atoi(given) // none is given for the first line
	switch {
	case countsFromZero.MatchString(message):
		line++
	case strings.HasPrefix(message, "control"):
		line = d.lineHolding(string(controlByte.Find(d.text))) - d.line + 1
	case message == "found unexpected end of stream", message == "could not find expected ':'":
		// This parser names where the quote or key began, not where it gave up.
		if err := yaml.Unmarshal(d.text, &yaml.Node{}); err != nil {
			if m := parserError.FindStringSubmatch(err.Error()); m != nil {
				line, _ = strconv.Atoi(m[1])
			}
		}
	}
	return min(max(line, 1), linesIn(bytes.TrimSuffix(d.text, []byte("\n")))+1)
}

// invisibleCause names a character at or just above a broken line that an editor shows as a space.
func (d *document) invisibleCause(line int) string {
	lines := bytes.SplitN(d.text, []byte("\n"), line+1)
	for _, text := range lines[max(line-2, 0):line] {
		if bytes.ContainsRune(text, '\u00a0') {
			return " (there is a no-break space here or on the line above)"
		}
	}
	if bytes.HasPrefix(bytes.TrimLeft(lines[line-1], " "), []byte("\t")) {
		return " (indent with spaces, not tabs)"
	}
	return ""
}
