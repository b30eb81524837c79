package runner

import (
	"regexp"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// These bound one expansion, so that variables which refer to each other end.
const (
	maxLookups   = 32
	maxExpansion = 4096
)

// unknowable stands for a value that only running the script would show.
const unknowable = "`"

// fileContent stands for a value that is read from a file.
const fileContent = "$(< file)"

// reference matches $(X), $X, ${X} and ${X:-default}, also with the doubled
// dollar that hides them from Flux or the kubelet.
var reference = regexp.MustCompile(`\$\$?(?:\(([A-Za-z_][\w.-]*)\)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::?[-?][^}]*)?\})`)

// variableIn returns the variable that a word consists of.
func variableIn(word string) (name string, ok bool) {
	if !strings.HasPrefix(word, "$") || len(word) > maxExpansion {
		return "", false
	}
	m := reference.FindStringSubmatch(word)
	if m == nil || len(m[0]) != len(word) {
		return "", false
	}
	return m[1] + m[2] + m[3], true
}

// expander works out text from a container's env and its script's assignments.
// Whatever it cannot be sure of, it reports as unknown.
type expander struct {
	env      []object.EnvVar
	assigned map[string][]string
	lookups  int
}

// envValue returns a variable's value, if the manifest shows it. One that env does not set is empty.
func envValue(c *object.Container, name string) (value string, known bool) {
	if !c.Sets(name) {
		return "", true
	}
	value, known = (&expander{}).fromEnv(name, c.Env)
	return strings.TrimSpace(value), known
}

// word expands a word of a command line.
func (e *expander) word(text string) (string, bool) {
	return e.expand(text, func(name string, _ bool) (string, bool) {
		switch values := e.assigned[name]; {
		case len(values) == 0:
			return e.fromEnv(name, e.env)
		case len(values) == 1 && object.LastIndex(e.env, name) < 0:
			return e.word(values[0])
		}
		return "", false
	})
}

// fromEnv follows the kubelet: a value may use $(X) of earlier entries only.
func (e *expander) fromEnv(name string, env []object.EnvVar) (string, bool) {
	i := object.LastIndex(env, name)
	if i < 0 || env[i].ValueFrom != nil {
		return "", false
	}
	return e.expand(env[i].Value, func(name string, byKubelet bool) (string, bool) {
		if !byKubelet {
			return "", false
		}
		return e.fromEnv(name, env[:i])
	})
}

func (e *expander) expand(text string, lookup func(name string, byKubelet bool) (string, bool)) (string, bool) {
	if len(text) > maxExpansion {
		return "", false
	}
	if !strings.ContainsAny(text, "$`") {
		return text, true
	}
	known := true
	text = reference.ReplaceAllStringFunc(text, func(match string) string {
		if e.lookups++; !known || e.lookups > maxLookups {
			known = false
			return ""
		}
		name, _ := variableIn(match)
		var value string
		value, known = lookup(name, strings.HasPrefix(match, "$("))
		known = known && (value != "" || !strings.Contains(match, ":-")) // the default would apply
		return value
	})
	return text, known && !strings.ContainsAny(text, "$`")
}

// assignments returns the values that a script gives to each variable, less
// those that leave a value from outside as it is: defaults, and trimming.
func assignments(commands []command) map[string][]string {
	var assigned map[string][]string
	var unset string // the variable that the last command found empty
	for _, c := range commands {
		for _, word := range c.assignments() {
			name, value, _ := strings.Cut(word, "=")
			if source, _ := passedOn(value); name == unset || name == source {
				continue
			}
			if assigned == nil {
				assigned = map[string][]string{}
			}
			assigned[name] = append(assigned[name], value)
		}
		if tested, isTest := c.flag("-z"); c.program() != "echo" {
			if unset = ""; isTest && !c.has("!") {
				unset, _ = variableIn(tested)
			}
		}
	}
	return assigned
}

// assignments returns the command's NAME=value words.
func (c command) assignments() []string {
	var words []string
	start := c.start()
	for _, word := range c[:start] {
		if isAssignment(word) {
			words = append(words, word)
		}
	}
	if program := c.program(); program == "read" || program == "for" {
		for _, name := range c[start+1:] {
			words = append(words, name+"="+map[string]string{"read": fileContent, "for": unknowable}[program])
		}
	}
	return words
}

// passedOn returns the variable whose value a word is, white space aside, as in $(echo "$T" | tr -d '\n').
func passedOn(word string) (name string, ok bool) {
	if name, ok := variableIn(word); ok {
		return name, true
	}
	script, isSubstitution := strings.CutPrefix(word, "$(")
	if !isSubstitution || len(script) > maxExpansion {
		return "", false
	}
	pipeline, _ := lex(strings.TrimSuffix(script, ")"))
	for i, c := range pipeline {
		prints := c[0] == "echo" || c[0] == "printf"
		trims := c[0] == "tr" && c.has("-d") || c[0] == "xargs" && len(c) == 1
		if i == 0 && !prints || i > 0 && !trims {
			return "", false
		}
	}
	if len(pipeline) == 0 {
		return "", false
	}
	return variableIn(pipeline[0][len(pipeline[0])-1])
}
