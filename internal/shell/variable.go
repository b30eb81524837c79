package shell

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// The markers that stand for the parts of a word that are not literal.
const (
	shellVariable = "\x01" // starts the name of a variable that the shell expands
	podVariable   = "\x02" // starts the name of one that Kubernetes expands, before the script can assign to it
	endOfName     = "\x03"
	unknown       = "\x04" // only running the script would show the value
	fileContent   = "\x05"
	trimming      = "\x06" // follows text that has had characters taken out, usually white space
	markers       = shellVariable + podVariable + endOfName + unknown + fileContent + trimming
)

// These bound one expansion, so that variables which refer to each other end.
const (
	maxLookups   = 32
	maxExpansion = 4096
)

// IsLiteral reports whether a word is plain text, and has no placeholder for another tool to fill either.
func IsLiteral(word string) bool { return !strings.ContainsAny(word, markers+"$`") }

var kubernetesReference = regexp.MustCompile(`\$\$|\$\([A-Za-z_][\w.-]*\)`)

// expandKubernetes replaces $$ and $(NAME) as the kubelet does. It leaves a reference for which lookup returns "".
func expandKubernetes(text string, lookup func(name string) string) string {
	if !strings.Contains(text, "$(") && !strings.Contains(text, "$$") {
		return text
	}
	return kubernetesReference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		return cmp.Or(lookup(match[len("$("):len(match)-1]), match)
	})
}

// envValue returns a variable of the container's env. Its value can refer to earlier entries only,
// and is empty if it comes from valueFrom.
func (s *Script) envValue(name string) (value string, defined bool) {
	if s.env == nil {
		s.env = make(map[string]string, len(s.container.Env))
		for _, entry := range s.container.Env {
			s.env[entry.Name] = expandKubernetes(entry.Value, func(name string) string {
				if _, defined := s.env[name]; defined {
					return podVariable + name + endOfName
				}
				return ""
			})
		}
	}
	value, defined = s.env[name]
	return value, defined
}

// referenceInCommand fills in a value of several words, since a shell will parse it. An undefined
// name may come from envFrom or from runnergate, unless it is in lower case, as in $(hostname).
func (s *Script) referenceInCommand(name string) string {
	switch value, defined := s.envValue(name); {
	case hasBlank(value) && s.spend(len(value)):
		return value
	case defined || name != strings.ToLower(name):
		return podVariable + name + endOfName
	}
	return ""
}

// assign records a value. A default or a trimming leaves the variable's source as it is.
func (s *Script) assign(name, value string) {
	source, _ := variableIn(value)
	switch previous, again := s.assigned[name]; {
	case value == "" || source == name:
		s.trimmed[name] = s.trimmed[name] || !strings.HasSuffix(value, endOfName)
	case again && previous != value:
		s.assigned[name] = unknown
	default:
		s.assigned[name] = value
	}
}

// assignArguments records $1 to $9 of a function, or of a script if function is "".
func (s *Script) assignArguments(function string, args Words) {
	for i, arg := range args[:min(len(args), 9)] {
		s.assign(function+" "+strconv.Itoa(i+1), arg)
	}
}

// Assigns reports whether the script gives a variable a value of its own.
func (s *Script) Assigns(name string) bool { return s.assigned[name] != "" }

// Variable returns the word that stands for a variable in the script.
func Variable(name string) string { return shellVariable + name + endOfName }

// variableIn returns the variable that a word consists of, trimmed or not.
func variableIn(word string) (name string, ok bool) {
	word = strings.TrimRight(word, trimming)
	name = strings.Trim(word, markers)
	if word != Variable(name) && word != podVariable+name+endOfName || strings.ContainsAny(name, markers) {
		return "", false
	}
	return name, name != ""
}

// Source follows a word through the script's assignments. It returns the variable from
// outside the script that gives the word its value, or else whether a file does.
func (s *Script) Source(word string) (name string, fromFile bool) {
	for range maxLookups {
		name, ok := variableIn(word)
		if !ok {
			break
		}
		if isArgument := hasBlank(name); !isArgument && (word[:1] == podVariable || !s.Assigns(name)) {
			return name, false
		}
		word = s.assigned[name]
	}
	return "", strings.HasPrefix(word, fileContent)
}

// Value returns a variable's value, if the manifest shows it. One that env does not set is empty.
func (s *Script) Value(name string) (value string, known bool) {
	if !s.container.Sets(name) {
		return "", !s.Assigns(name)
	}
	value, known = s.Expand(Variable(name))
	return strings.TrimSpace(value), known
}

// Expand returns a word's text, if every variable in it has one value that the manifest shows.
func (s *Script) Expand(word string) (text string, known bool) {
	for range maxLookups {
		start := strings.IndexAny(word, shellVariable+podVariable)
		if start < 0 || len(word) > maxExpansion {
			break
		}
		name, rest, _ := strings.Cut(word[start+1:], endOfName)
		value, defined := s.envValue(name)
		if word[start:start+1] == shellVariable && (s.Assigns(name) || s.trimmed[name]) {
			if value = s.assigned[name]; defined || s.trimmed[name] {
				value = unknown
			}
		}
		word = word[:start] + cmp.Or(value, unknown) + rest // an empty one has valueFrom, or may get a default
	}
	if known = IsLiteral(word) && len(word) <= maxExpansion; known {
		text = word
	}
	return text, known
}
