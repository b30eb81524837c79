package files

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Position is a line of a file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return p.File + ":" + strconv.Itoa(p.Line) }

// Locate works out the positions of fields. Objects may be located concurrently.
func (o *Object) Locate(fields []string) { o.positions = o.Resource.locate(fields) }

// Position returns where a located field is written or, if it is not, the nearest thing above it.
func (o *Object) Position(field string) (file string, line int) {
	return o.positions[field].File, o.positions[field].Line
}

// From names the file, kustomization, chart or release that the object came from.
func (o *Object) From() string { return cmp.Or(o.Resource.Root.Name, o.Resource.document.name) }

// Position returns where a field is written or, if it is not, the nearest thing above it.
func (r *Resource) Position(field string) Position { return r.locate([]string{field})[field] }

func (r *Resource) locate(fields []string) map[string]Position {
	paths := make([][]step, len(fields))
	for i, field := range fields {
		paths[i] = stepsOf(field)
	}
	matches := r.asWritten(paths)
	if r.Origin != nil {
		for i, m := range matches {
			paths[i] = m.named
		}
		matches = r.Origin(r, paths)
	}
	positions := make(map[string]Position, len(fields))
	for i, field := range fields {
		positions[field] = matches[i].Position
	}
	return positions
}

// step is a key or a list index. Lists are reordered by patches and templates, so an item's name counts first.
type step struct {
	key  string
	name string
}

// stepsOf takes a path such as spec.containers[0].env or metadata.annotations[some.key].
func stepsOf(field string) (steps []step) {
	for field != "" {
		var key string
		if inner, bracketed := strings.CutPrefix(field, "["); bracketed {
			key, field, _ = strings.Cut(inner, "]")
		} else if end := strings.IndexAny(field, ".["); end >= 0 {
			key, field = field[:end], field[end:]
		} else {
			key, field = field, ""
		}
		steps, field = append(steps, step{key: key}), strings.TrimPrefix(field, ".")
	}
	return steps
}

// match is how far a document has a path.
type match struct {
	Position
	missing  int // steps
	isScalar bool
	named    []step // the path, with the names of the list items in it
}

// lastList keeps one tree, so that a List is parsed once for all of its items. largeDocument guards it.
var lastList *tree

// asWritten is the Origin that is the resource's own document.
func (r *Resource) asWritten(paths [][]step) []match {
	var t *tree
	if d := r.document; d.items == 0 {
		defer d.lockIfLarge()()
		t = d.parse()
	} else {
		largeDocument.Lock()
		defer largeDocument.Unlock()
		if lastList == nil || lastList.of != d {
			lastList = nil // it can be freed while the next is parsed
			lastList = d.parse()
		}
		t = lastList
	}
	matches, within := make([]match, len(paths)), stepsOf(r.within)
	for i, path := range paths {
		whole := slices.Concat(within, path)
		matches[i] = t.follow(whole)
		matches[i].named = whole[len(within):]
	}
	return matches
}

func (d *document) lineOf(field string) int {
	if d.tree == nil {
		d.tree = d.parse()
	}
	return d.tree.follow(stepsOf(field)).Line
}

// tree is the parse tree of a document, which is many times the size of its text.
type tree struct {
	of   *document
	root yaml.Node
	keys map[*yaml.Node]map[string]int // of the mappings that were searched
}

// jsonOnlyEscapes are those that a YAML parser refuses. Only positions matter here.
var jsonOnlyEscapes = strings.NewReplacer(`\\`, `\\`, `\/`, `/`, `\ud`, `\u0`, `\uD`, `\u0`)

func (d *document) parse() *tree {
	t := &tree{of: d, keys: map[*yaml.Node]map[string]int{}}
	text := d.text
	if d.isJSON {
		text = []byte(jsonOnlyEscapes.Replace(string(text)))
	}
	if checkSize(text) == nil {
		_ = yaml.Unmarshal(text, &t.root) // on an error, every field gets the document's first line
	}
	return t
}

// follow goes along a path as far as it can, and fills in the names of the list items on the way.
func (t *tree) follow(path []step) match {
	m := match{Position: Position{t.of.name, t.of.line}, missing: len(path)}
	if len(t.root.Content) == 0 {
		return m
	}
	at, node := t.root.Content[0], t.root.Content[0]
	for i := range path {
		key, value := t.child(node, &path[i])
		if value == nil {
			break
		}
		at, node, m.missing = key, value, m.missing-1
	}
	m.Line, m.isScalar = m.Line+at.Line-1, node.Kind == yaml.ScalarNode
	return m
}

// child returns the value at a step, and the node that marks its place.
func (t *tree) child(node *yaml.Node, s *step) (at, value *yaml.Node) {
	switch node.Kind {
	case yaml.AliasNode:
		return t.child(node.Alias, s)
	case yaml.SequenceNode:
		item := t.item(node, s)
		return item, item
	case yaml.MappingNode:
		return t.member(node, s)
	}
	return nil, nil
}

func (t *tree) item(list *yaml.Node, s *step) (item *yaml.Node) {
	if i, err := strconv.Atoi(s.key); err == nil && 0 <= i && i < len(list.Content) {
		item = list.Content[i]
		if name := t.nameOf(item); s.name == "" || s.name == name {
			s.name = name
			return item
		}
	}
	if s.name == "" {
		return nil
	}
	if i := slices.IndexFunc(list.Content, func(item *yaml.Node) bool { return t.nameOf(item) == s.name }); i >= 0 {
		return list.Content[i]
	}
	if item != nil && strings.Contains(t.nameOf(item), templated) {
		return item
	}
	return nil
}

func (t *tree) nameOf(item *yaml.Node) string {
	if _, name := t.child(item, &step{key: "name"}); name != nil && !strings.Contains(name.Value, "${") {
		return name.Value
	} else if name != nil {
		return templated
	}
	return ""
}

// member prefers the last of two equal keys, and a mapping's own keys to merged ones.
func (t *tree) member(mapping *yaml.Node, s *step) (at, value *yaml.Node) {
	if t.keys[mapping] == nil {
		t.keys[mapping] = map[string]int{}
		for i := 0; i < len(mapping.Content); i += 2 {
			t.keys[mapping][mapping.Content[i].Value] = i
		}
	}
	if i, found := t.keys[mapping][s.key]; found {
		return mapping.Content[i], mapping.Content[i+1]
	}
	i, merges := t.keys[mapping]["<<"]
	if !merges {
		return nil, nil
	}
	merged := mapping.Content[i+1 : i+2]
	if merged[0].Kind == yaml.SequenceNode {
		merged = merged[0].Content
	}
	for _, source := range merged {
		if at, value := t.child(source, s); value != nil {
			return at, value
		}
	}
	return nil, nil
}
