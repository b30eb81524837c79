package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"go.yaml.in/yaml/v3"
)

// One object is at most 3 MiB, so these leave room for a List of many.
const (
	maxFileBytes      = 64 << 20
	maxFileValues     = 5_000_000
	maxDocuments      = 100_000 // in a file, or as items of a List
	maxDocumentBytes  = 16 << 20
	maxDocumentValues = 1_000_000
	maxListNesting    = 8
	// nodeBytes is roughly what a value costs in memory, so that many small ones weigh too.
	nodeBytes = maxDocumentBytes / maxDocumentValues
	// largeBytes is the size from which a document's parse tree may take tens of MiB.
	largeBytes = 128 << 10
)

type limitError struct{ error }

var (
	errTooManyValues = limitError{errors.New("the document is over the limit of a million values")}
	largeDocument    sync.Mutex
)

// takeTurn lets one large document be parsed at a time, so that memory does not grow with the cores.
func (d *document) takeTurn() (done func()) {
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
	if len(text) > maxDocumentValues && max(bytes.Count(text, []byte("{")), bytes.Count(text, []byte(","))) > maxDocumentValues {
		return errTooManyValues
	}
	return nil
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
