package config

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// keysOnLine names the keys whose values start on a line, since the decoder
// reports a value of the wrong shape by its line alone.
func keysOnLine(text []byte, line string) string {
	var keys []string
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		for i, child := range node.Content {
			if node.Kind == yaml.MappingNode && i%2 == 1 && strconv.Itoa(child.Line) == line {
				keys = append(keys, strconv.Quote(node.Content[i-1].Value))
			}
			visit(child)
		}
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for document := new(yaml.Node); decoder.Decode(document) == nil; {
		visit(document)
	}
	return cmp.Or(strings.Join(keys, " or "), "the value")
}

func shapeOf(goType string) string {
	switch goType {
	case "config.Config", "config.Forge", "config.App", "config.Grant", "config.Watch", "map[string]config.Override":
		return "a mapping of keys to values"
	}
	if strings.HasPrefix(goType, "[]") {
		return "a list, such as [one, two]"
	}
	return "a single value"
}
