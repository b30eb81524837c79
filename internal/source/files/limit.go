package files

import (
	"bytes"
	"fmt"
	"regexp"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// The limits of a file and of a document leave room for a List of many objects.
const (
	maxObjectBytes    = 3 << 20 // the API server accepts no larger request
	maxObjectValues   = 50_000
	maxFileBytes      = 64 << 20
	maxFileValues     = 5_000_000
	maxDocuments      = 100_000 // in a file, or as items of a List
	maxDocumentBytes  = 16 << 20
	maxDocumentValues = 500_000
	maxJSONValues     = 1_000_000
	maxListNesting    = 8
	// nodeBytes is roughly what a value costs in memory, so that many small ones count too.
	nodeBytes = 16
	// largeBytes is the size from which a document's parse tree may take tens of MiB.
	largeBytes = 128 << 10
)

type limitError struct{ error }

var (
	errTooManyValues = limitError{fmt.Errorf("the document is over the limit of %d values", maxDocumentValues)}
	largeDocument    sync.Mutex
)

// lockIfLarge lets one large document be parsed at a time, so that memory does not grow with the cores.
func (d *document) lockIfLarge() (done func()) {
	if len(d.text) < largeBytes {
		return func() {}
	}
	largeDocument.Lock()
	return largeDocument.Unlock
}

// checkSize refuses YAML that would take too much memory, before it does.
func checkSize(text []byte) error {
	if len(text) > maxDocumentBytes {
		return limitError{fmt.Errorf("the document is over the limit of %d MiB", maxDocumentBytes>>20)}
	}
	if len(text) > maxDocumentValues && separators(text) > maxDocumentValues {
		return errTooManyValues
	}
	if !bytes.ContainsRune(text, '&') || !anchor.Match(text) {
		return nil
	}
	var tree yaml.Node
	if yaml.Unmarshal(text, &tree) == nil && expandedSize(&tree, map[*yaml.Node]int{}) > maxDocumentBytes {
		return limitError{fmt.Errorf("the document's aliases expand beyond the limit of %d MiB", maxDocumentBytes>>20)}
	}
	return nil
}

// checkJSONSize allows more than for YAML, since JSON is read without a parse tree.
func checkJSONSize(text []byte) error {
	if max(bytes.Count(text, []byte("{")), bytes.Count(text, []byte(","))) > maxJSONValues {
		return limitError{fmt.Errorf("the document is over the limit of %d values", maxJSONValues)}
	}
	return nil
}

// checkObjectSize refuses an object before it is decoded, since an empty container takes hundreds of bytes then.
func checkObjectSize(value jsontext.Value) error {
	if len(value) <= maxObjectValues {
		return nil
	}
	size, values := 0, 0
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(value), decoding); ; {
		if kind := decoder.PeekKind(); kind == '"' {
			text, _ := decoder.ReadValue() // the document is known to be valid
			size += len(text)
		} else if _, err := decoder.ReadToken(); err != nil {
			return nil
		} else if kind == '}' || kind == ']' {
			continue
		}
		if size > maxObjectBytes {
			return fmt.Errorf("the object is over the API server's limit of %d MiB", maxObjectBytes>>20)
		}
		if values++; values > maxObjectValues {
			return fmt.Errorf("the object is over the limit of %d keys and values", maxObjectValues)
		}
	}
}

var anchor = regexp.MustCompile(`&[\w-]`)

// separators is about the number of entries in a document.
func separators(text []byte) (count int) {
	for _, separator := range []string{"\n", ",", "[", "{", "- ", "? "} {
		count += bytes.Count(text, []byte(separator))
	}
	return count
}

func expandedSize(node *yaml.Node, anchors map[*yaml.Node]int) int {
	const overLimit = maxDocumentBytes + 1
	if node.Kind == yaml.AliasNode {
		if size, finished := anchors[node.Alias]; finished {
			return size
		}
		return overLimit // it lies inside its own anchor
	}
	size := nodeBytes + len(node.Value)
	for _, child := range node.Content {
		size = min(size+expandedSize(child, anchors), overLimit)
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size
}
