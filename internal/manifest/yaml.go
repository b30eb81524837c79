package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// One object is at most 3 MiB, so these leave room for a List of many.
const (
	maxDocumentBytes  = 16 << 20
	maxDocumentValues = 1_000_000
	// nodeBytes is roughly what a value costs in memory, so that many small ones weigh too.
	nodeBytes = maxDocumentBytes / maxDocumentValues
)

type limitError struct{ error }

// toJSON converts with kubectl's own library, so that every value means what it does there.
func (d *document) toJSON() ([]byte, error) {
	if err := d.checkSize(); err != nil {
		return nil, err
	}
	return kubeyaml.YAMLToJSON(d.text)
}

// checkSize refuses what would take too much memory, before it does.
func (d *document) checkSize() error {
	if len(d.text) > maxDocumentBytes {
		return limitError{fmt.Errorf("the document is over the limit of %d MiB", maxDocumentBytes>>20)}
	}
	if len(d.text) > maxDocumentValues && separators(d.text) > maxDocumentValues {
		return limitError{errors.New("the document is over the limit of a million values")}
	}
	if !bytes.ContainsRune(d.text, '&') || !anchor.Match(d.text) {
		return nil
	}
	var tree yaml.Node
	if yaml.Unmarshal(d.text, &tree) == nil && expandedSize(&tree, map[*yaml.Node]int{}) > maxDocumentBytes {
		return limitError{fmt.Errorf("the document's aliases expand beyond the limit of %d MiB", maxDocumentBytes>>20)}
	}
	return nil
}

var anchor = regexp.MustCompile(`&[\w-]`)

// separators is at least the number of entries in a document.
func separators(text []byte) (count int) {
	for _, separator := range []string{"\n", ",", "[", "{", "- "} {
		count += bytes.Count(text, []byte(separator))
	}
	return count
}

func expandedSize(node *yaml.Node, anchors map[*yaml.Node]int) int {
	const endless = maxDocumentBytes + 1
	if node.Kind == yaml.AliasNode {
		if size, finished := anchors[node.Alias]; finished {
			return size
		}
		return endless // it lies inside its own anchor
	}
	size := nodeBytes + len(node.Value)
	for _, child := range node.Content {
		size = min(size+expandedSize(child, anchors), endless)
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size
}

// The parser's complaints are fixed strings. The decoder's quote the input, which may be a secret.
var (
	parserComplaint = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not find|found|could not find|mapping|block|control|invalid (?:leading|trailing)|exceeded|document contains)[^\n]*)$`)
	unknownAnchor   = regexp.MustCompile(`^yaml: unknown anchor '([\w-]+)'`)
)

func (d *document) failYAML(err error) {
	if _, overLimit := errors.AsType[limitError](err); overLimit {
		d.fail(d.line, err)
	} else if m := parserComplaint.FindStringSubmatch(err.Error()); m != nil {
		line, _ := strconv.Atoi(m[1]) // none is given for the first line
		d.fail(d.line+max(line, 1)-1, errors.New("broken YAML: "+m[2]))
	} else if m := unknownAnchor.FindStringSubmatch(err.Error()); m != nil {
		before, _, _ := strings.Cut(string(d.text), "*"+m[1])
		d.fail(d.line+strings.Count(before, "\n"), errors.New("broken YAML: an alias has no anchor; quote a value that starts with *"))
	} else if d.inFolder && !bytes.Contains(d.text, []byte("apiVersion")) {
		d.skipped++ // sound YAML that only JSON cannot hold
	} else {
		d.fail(d.line, errors.New("a key or value here has no JSON form, such as an unrendered {{ template }} or a value that does not fit its tag"))
	}
}
