package files

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// positions is the parse tree of a document, which is many times the size of its text.
type positions struct {
	of   *document
	tree yaml.Node
	keys map[*yaml.Node]map[string]int // of the mappings that were searched
}

// lastList keeps one tree, so that a List is parsed once for all of its items. largeDocument guards it.
var lastList *positions

// Locate works out the lines of fields. Objects may be located concurrently.
func (o *Object) Locate(fields []string) {
	var p *positions
	if d := o.document; len(d.objects) == 1 {
		defer d.lockIfLarge()()
		p = d.parse()
	} else {
		largeDocument.Lock()
		defer largeDocument.Unlock()
		if lastList == nil || lastList.of != d {
			lastList = nil // it can be freed while the next is parsed
			lastList = d.parse()
		}
		p = lastList
	}
	o.lines = map[string]int{}
	for _, field := range fields {
		o.lines[field] = p.lineOf(o.path + field)
	}
}

// Line returns the line of a located field or, if it is not there, of the nearest thing above it.
func (o *Object) Line(field string) int { return o.lines[field] }

func (d *document) lineOf(field string) int {
	if d.positions == nil {
		d.positions = d.parse()
	}
	return d.positions.lineOf(field)
}

// lineOf takes a path such as spec.containers[0].env or metadata.annotations[some.key].
func (p *positions) lineOf(field string) int {
	if len(p.tree.Content) == 0 {
		return p.of.line
	}
	node := p.tree.Content[0]
	line := node.Line
	for field != "" {
		var step string
		step, field = nextStep(field)
		at, value := p.child(node, step)
		if value == nil {
			break
		}
		node, line = value, at.Line
	}
	return p.of.line + line - 1
}

// jsonOnlyEscapes are those that a YAML parser refuses. Only positions matter here.
var jsonOnlyEscapes = strings.NewReplacer(`\\`, `\\`, `\/`, `/`, `\ud`, `\u0`, `\uD`, `\u0`)

func (d *document) parse() *positions {
	p := &positions{of: d, keys: map[*yaml.Node]map[string]int{}}
	text := d.text
	if d.isJSON {
		text = []byte(jsonOnlyEscapes.Replace(string(text)))
	}
	if checkSize(text) == nil {
		_ = yaml.Unmarshal(text, &p.tree) // on an error, every field gets the document's first line
	}
	return p
}

func nextStep(field string) (step, rest string) {
	if inner, bracketed := strings.CutPrefix(field, "["); bracketed {
		step, rest, _ = strings.Cut(inner, "]")
	} else if end := strings.IndexAny(field, ".["); end >= 0 {
		step, rest = field[:end], field[end:]
	} else {
		step = field
	}
	return step, strings.TrimPrefix(rest, ".")
}

// child returns the value at a key or index, and the node that marks its place.
func (p *positions) child(node *yaml.Node, step string) (at, value *yaml.Node) {
	switch node.Kind {
	case yaml.AliasNode:
		return p.child(node.Alias, step)
	case yaml.SequenceNode:
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(node.Content) {
			return node.Content[i], node.Content[i]
		}
	case yaml.MappingNode:
		return p.member(node, step)
	}
	return nil, nil
}

// member prefers the last of two equal keys, and a mapping's own keys to merged ones.
func (p *positions) member(mapping *yaml.Node, key string) (at, value *yaml.Node) {
	if p.keys[mapping] == nil {
		p.keys[mapping] = map[string]int{}
		for i := 0; i < len(mapping.Content); i += 2 {
			p.keys[mapping][mapping.Content[i].Value] = i
		}
	}
	if i, found := p.keys[mapping][key]; found {
		return mapping.Content[i], mapping.Content[i+1]
	}
	i, merges := p.keys[mapping]["<<"]
	if !merges {
		return nil, nil
	}
	merged := mapping.Content[i+1 : i+2]
	if merged[0].Kind == yaml.SequenceNode {
		merged = merged[0].Content
	}
	for _, source := range merged {
		if at, value := p.child(source, key); value != nil {
			return at, value
		}
	}
	return nil, nil
}
