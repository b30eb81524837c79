package runner

import (
	"regexp"
	"strings"
)

// maxLookups bounds one expansion, so that variables which refer to each other end.
const maxLookups = 32

// reference matches $(X), $X, ${X} and ${X:-default}, also with the doubled
// dollar that hides them from Flux or the kubelet.
var reference = regexp.MustCompile(`\$\$?(?:\(([A-Za-z_][\w.-]*)\)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::?[-?][^}]*)?\})`)

// variableIn returns the variable that a word consists of.
func variableIn(word string) (name string, ok bool) {
	m := reference.FindStringSubmatch(word)
	if m == nil || len(m[0]) != len(word) {
		return "", false
	}
	return m[1] + m[2] + m[3], true
}

// expander works out text from a container's env and its script's assignments.
// Whatever it cannot be sure of, it reports as unknown.
type expander struct {
	env      []EnvVar
	commands []command
	lookups  int
}

// value returns a variable's value, if the manifest shows it. One that env does not set is empty.
func (c *Container) value(name string) (value string, known bool) {
	if !c.Sets(name) {
		return "", true
	}
	value, known = (&expander{}).fromEnv(name, c.Env)
	return strings.TrimSpace(value), known
}

// word expands a word of a command line.
func (e *expander) word(text string) (string, bool) {
	return e.expand(text, func(name string, _ bool) (string, bool) {
		switch values := assignments(e.commands, name); {
		case len(values) == 0:
			return e.fromEnv(name, e.env)
		case len(values) == 1 && lastIndex(e.env, name) < 0:
			return e.word(values[0])
		}
		return "", false
	})
}

// fromEnv follows the kubelet: a value may use $(X) of earlier entries only.
func (e *expander) fromEnv(name string, env []EnvVar) (string, bool) {
	i := lastIndex(env, name)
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
		return value
	})
	return text, known && !strings.ContainsAny(text, "$`")
}

// assignments returns each value that a script gives to a variable.
func assignments(commands []command, name string) []string {
	var values []string
	for _, c := range commands {
		for _, word := range c {
			if assigned, value, found := strings.Cut(word, "="); found && assigned == name {
				values = append(values, value)
			}
		}
	}
	return values
}
