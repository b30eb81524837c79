package runner

import (
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// maxNesting bounds scripts within scripts, as in sh -c 'su -c "..."'.
const maxNesting = 3

// command is the words of one simple command, unquoted but not expanded.
type command []string

// scriptReader parses scripts until a budget of bytes is used up.
type scriptReader struct {
	budget  int
	tooLong bool
}

// commandsOf lists a container's command line, and then what its scripts run.
func (s *scriptReader) commandsOf(c *object.Container) []command {
	argv := command(slices.Concat(c.Command, c.Args))
	switch {
	case len(argv) == 0:
		return nil
	case len(c.Command) == 0 && hasBlank(argv[0]) && !isFlag(argv[0]):
		argv = slices.Insert(argv, 0, "sh", "-c") // only such an entrypoint could use it
	}
	return s.appendScript([]command{argv}, argv.script(), 1)
}

func (s *scriptReader) appendScript(commands []command, script string, depth int) []command {
	if script == "" || depth > maxNesting {
		return commands
	}
	if len(script) > s.budget {
		s.tooLong = true
		return commands
	}
	s.budget -= len(script)
	found, inner := lex(script)
	commands = slices.Grow(commands, len(found))
	for _, c := range found {
		commands = s.appendScript(append(commands, c), c.script(), depth+1)
	}
	for _, script := range inner {
		commands = s.appendScript(commands, script, depth+1)
	}
	return commands
}

// script returns the script that the command hands to a shell, if any.
func (c command) script() string {
	var shell, next bool
	for _, word := range c {
		switch {
		case next && !isFlag(word) && (shell || hasBlank(word)) && word != "pipefail":
			if c.isUtility() {
				return "" // as in kubectl exec: it runs somewhere else
			}
			return word
		case word == "eval", strings.EqualFold(word, "-Command"):
			next = true
		case isFlag(word) && !strings.HasPrefix(word, "--") && strings.Contains(word, "c"):
			next = true
		case !next:
			shell = shell || isShell(word)
		}
	}
	return ""
}

// start returns the index of the command's program, past keywords, assignments and wrappers.
func (c command) start() int {
	for i, word := range c {
		if !preludes[baseName(word)] && !isFlag(word) && !isAssignment(word) && strings.Trim(word, "0123456789") != "" {
			return i
		}
	}
	return len(c)
}

// program returns the command's name, or "" if it runs nothing.
func (c command) program() string {
	if i := c.start(); i < len(c) && !strings.HasPrefix(c[i], ">") {
		return baseName(c[i])
	}
	return ""
}

var (
	preludes = setOf(`if then else elif fi while until do done ! { } export local readonly declare
		exec sudo env timeout nohup tini dumb-init busybox`)
	shells = setOf("sh bash ash dash zsh su runuser")
	// utilities may name a runner in their arguments, but never become one.
	utilities = setOf(`: [ [[ test true false set cd exit return break continue trap wait read for umask command which
		echo printf sleep cat tee tail head grep sed awk cut tr jq yq base64 envsubst date hostname id
		ls cp mv rm ln mkdir touch chmod chown install find du df tar rsync pgrep pkill pidof kill
		curl wget nc nslookup ssh git apk apt-get update-ca-certificates docker dockerd dockerd-entrypoint.sh podman kubectl helm gh tea`)
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func (c command) isUtility() bool { return utilities[c.program()] }

// isOpaque reports whether the command starts something whose work is out of view.
func (c command) isOpaque() bool { return c.program() != "" && !c.isUtility() && c.script() == "" }

// has reports whether the command has any of the flags or words.
func (c command) has(names ...string) bool {
	return slices.ContainsFunc(c, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return slices.Contains(names, name)
	})
}

// flag returns the value of a flag, given as "--flag value" or "--flag=value".
func (c command) flag(name string) (value string, ok bool) {
	for i, word := range c {
		if word == name && i+1 < len(c) {
			return c[i+1], true
		}
		if rest, found := strings.CutPrefix(word, name); found && strings.HasPrefix(rest, "=") {
			return rest[1:], true
		}
	}
	return "", false
}

func baseName(file string) string {
	return file[max(strings.LastIndexByte(file, '/'), strings.LastIndexByte(file, '\\'))+1:]
}

func hasBlank(word string) bool     { return strings.ContainsAny(word, " \t\n") }
func isFlag(word string) bool       { return strings.HasPrefix(word, "-") }
func isShell(word string) bool      { return shells[baseName(word)] }
func isScriptFile(word string) bool { return strings.HasSuffix(word, ".sh") }

func isAssignment(word string) bool {
	name, _, found := strings.Cut(word, "=")
	return found && name != "" && !strings.ContainsAny(name, "-/$ \t\n")
}
