package manifest

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"runnergate.io/runnergate/internal/rule"
)

// Locate works out the lines of an object's findings. Objects may be located concurrently.
func (o *Object) Locate(findings []rule.Finding) {
	d := o.document
	d.locating.Lock()
	defer d.locating.Unlock()
	defer d.takeTurn()()
	o.lines = map[string]int{}
	for _, f := range findings {
		o.lines[f.Field] = d.lineOf(o.path + f.Field)
	}
	if len(d.objects) == 1 {
		d.tree = nil // it is many times the size of the text
	}
}

// Line returns the line of a located field or, if it is not there, of the nearest thing above it.
func (o *Object) Line(field string) int { return o.lines[field] }

// lineOf takes a path such as spec.containers[0].env or metadata.annotations[some.key].
func (d *document) lineOf(field string) int {
	if d.tree == nil {
		d.tree = d.parseTree()
	}
	if len(d.tree.Content) == 0 {
		return d.line
	}
	node := d.tree.Content[0]
	line := node.Line
	for field != "" {
		var step string
		step, field = nextStep(field)
		at, value := child(node, step)
		if value == nil {
			break
		}
		node, line = value, at.Line
	}
	return d.line + line - 1
}

// jsonOnlyEscapes are those that a YAML parser refuses. Only positions matter here.
var jsonOnlyEscapes = strings.NewReplacer(`\\`, `\\`, `\/`, `/`, `\ud`, `\u0`, `\uD`, `\u0`)

func (d *document) parseTree() *yaml.Node {
	var tree yaml.Node
	text := d.text
	if d.isJSON {
		text = []byte(jsonOnlyEscapes.Replace(string(text)))
	}
	if checkSize(text) == nil {
		_ = yaml.Unmarshal(text, &tree) // failing that, the document's first line has to do
	}
	return &tree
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
func child(node *yaml.Node, step string) (at, value *yaml.Node) {
	switch node.Kind {
	case yaml.AliasNode:
		return child(node.Alias, step)
	case yaml.SequenceNode:
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(node.Content) {
			return node.Content[i], node.Content[i]
		}
	case yaml.MappingNode:
		return member(node, step)
	}
	return nil, nil
}

// member prefers the last of two equal keys, and a mapping's own keys to merged ones.
func member(mapping *yaml.Node, key string) (at, value *yaml.Node) {
	var merged []*yaml.Node
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		switch name, content := mapping.Content[i], mapping.Content[i+1]; {
		case name.Value == key:
			return name, content
		case name.Tag == "!!merge" && content.Kind == yaml.SequenceNode:
			merged = append(merged, content.Content...)
		case name.Tag == "!!merge":
			merged = append(merged, content)
		}
	}
	for _, source := range merged {
		if at, value := child(source, key); value != nil {
			return at, value
		}
	}
	return nil, nil
}
