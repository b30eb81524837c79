package helm

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/source/files"
)

// Values are a chart's settings, which have no schema. No method changes the maps that it is given.
type Values map[string]any

// ReadValues reads a values file.
func ReadValues(path string) (Values, error) {
	text, err := files.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ParseValues(text)
}

// ParseValues reads YAML or JSON, within the limits on a document. No error quotes the text, which may hold a secret.
func ParseValues(text []byte) (Values, error) {
	if err := files.CheckSyntax("values", text); err != nil {
		return nil, err
	}
	var values Values
	if yaml.Unmarshal(text, &values) != nil {
		return nil, errors.New("the values are not a YAML mapping")
	}
	return values, nil
}

// Merge lays other values over these, as a second --values does.
func (v Values) Merge(over Values) Values {
	merged := make(Values, len(v)+len(over))
	maps.Copy(merged, v)
	for key, value := range over {
		if inner, isMap := value.(map[string]any); isMap {
			value = map[string]any(merged.Section(key).Merge(inner))
		}
		merged[key] = value
	}
	return merged
}

// Section returns the mapping at a key, or nil.
func (v Values) Section(key string) Values {
	section, _ := v[key].(map[string]any)
	return section
}

// Text returns the string at a key, or "".
func (v Values) Text(key string) string {
	text, _ := v[key].(string)
	return text
}

// get returns the value at a dotted path, or nil.
func (v Values) get(path string) any {
	key, rest, nested := strings.Cut(path, ".")
	if nested {
		return v.Section(key).get(rest)
	}
	return v[key]
}

var pathStep = regexp.MustCompile(`\[(\d{1,3})\]|((?:\\.|[^.\[])+)`)

// Set returns the values with one more, at a path such as --set takes: a.b[0].c\.d.
func (v Values) Set(path string, value any) Values {
	if changed, isMap := set(map[string]any(v), pathStep.FindAllStringSubmatch(path, 100), value).(map[string]any); isMap {
		return changed
	}
	return v
}

func set(holder any, steps [][]string, value any) any {
	if len(steps) == 0 {
		return value
	}
	if i, err := strconv.Atoi(steps[0][1]); err == nil {
		list, _ := holder.([]any)
		list = append(slices.Clone(list), make([]any, max(i+1-len(list), 0))...)
		list[i] = set(list[i], steps[1:], value)
		return list
	}
	old, _ := holder.(map[string]any)
	changed, key := map[string]any{}, strings.ReplaceAll(steps[0][2], `\`, "")
	maps.Copy(changed, old)
	changed[key] = set(old[key], steps[1:], value)
	return changed
}

// Typed returns what --set makes of a text.
func Typed(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && (text == "0" || text[0] != '0') {
		return n
	}
	if value, special := map[string]any{"true": true, "false": false, "null": nil}[strings.ToLower(text)]; special {
		return value
	}
	return text
}
