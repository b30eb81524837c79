package runner

import (
	"path"
	"slices"
	"strings"
)

// maxNesting bounds scripts within scripts, as in sh -c 'su -c "..."'.
const maxNesting = 3

// command is the words of one simple command, unquoted but not expanded.
type command []string

// commandsOf lists what a container's command line runs, scripts included.
func commandsOf(c *Container) []command {
	argv := command(slices.Concat(c.Command, c.Args))
	if len(argv) == 0 {
		return nil
	}
	commands := []command{argv}
	for _, word := range argv {
		if hasBlank(word) && !argv.onlyMentions() {
			commands = appendScript(commands, word, 1)
		}
	}
	return commands
}

func appendScript(commands []command, script string, depth int) []command {
	if depth > maxNesting {
		return commands
	}
	l := lexer{rest: script}
	l.run()
	for _, c := range l.commands {
		commands = append(commands, c)
		for i := 1; i < len(c) && !c.onlyMentions(); i++ {
			if introducesScript(c[i-1]) && hasBlank(c[i]) {
				commands = appendScript(commands, c[i], depth+1)
			}
		}
	}
	for _, inner := range l.substitutions {
		commands = appendScript(commands, inner, depth+1)
	}
	return commands
}

func hasBlank(word string) bool { return strings.ContainsAny(word, " \t\n") }

func introducesScript(word string) bool {
	return word == "eval" || strings.HasPrefix(word, "-") && strings.HasSuffix(word, "c")
}

// program returns the command's name, past any keywords of the shell.
func (c command) program() string {
	for _, word := range c {
		switch word {
		case "if", "then", "else", "elif", "while", "until", "do", "!", "{", "exec", "sudo":
		default:
			return path.Base(word)
		}
	}
	return ""
}

// onlyMentions reports whether the command talks about programs without running them here.
func (c command) onlyMentions() bool {
	switch c.program() {
	case "echo", "printf", "grep", "pgrep", "pkill", "kubectl", "ssh", "cp", "chmod", "test", "[":
		return true
	}
	return false
}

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

// lexer splits a script into commands and words. It is no shell parser on
// purpose: the kubelet's $(VAR) is not shell, and a script that a parser would
// refuse must still be recognised.
type lexer struct {
	rest          string
	word          []byte
	inWord        bool
	current       command
	commands      []command
	substitutions []string
}

func (l *lexer) run() {
	for l.rest != "" {
		switch c := l.rest[0]; {
		case c == ' ' || c == '\t' || c == '\r':
			l.endWord()
			l.rest = l.rest[1:]
		case strings.IndexByte("\n;&|()", c) >= 0:
			l.endCommand()
			l.rest = l.rest[1:]
		case c == '#' && !l.inWord:
			l.take("\n")
			l.endCommand()
		case c == '\'':
			l.rest = l.rest[1:]
			l.add(l.take("'"))
		case c == '"':
			l.doubleQuoted()
		default:
			l.plain()
		}
	}
	l.endCommand()
}

func (l *lexer) doubleQuoted() {
	l.rest, l.inWord = l.rest[1:], true
	for l.rest != "" && l.rest[0] != '"' {
		l.plain()
	}
	l.rest = strings.TrimPrefix(l.rest, `"`)
}

// plain reads one character, escape or substitution.
func (l *lexer) plain() {
	switch {
	case strings.HasPrefix(l.rest, "\\\n"), strings.HasPrefix(l.rest, "\\\r\n"):
		l.take("\n")
	case l.rest[0] == '\\' && len(l.rest) > 1:
		l.add(l.rest[1:2])
		l.rest = l.rest[2:]
	case strings.HasPrefix(l.rest, "$("):
		l.substitution()
	default:
		l.add(l.rest[:1])
		l.rest = l.rest[1:]
	}
}

func (l *lexer) substitution() {
	end := len("$(")
	for open := 1; open > 0 && end < len(l.rest); end++ {
		switch l.rest[end] {
		case '(':
			open++
		case ')':
			open--
		}
	}
	if inner := strings.TrimSuffix(l.rest[len("$("):end], ")"); hasBlank(inner) {
		l.substitutions = append(l.substitutions, inner)
	}
	l.add(l.rest[:end])
	l.rest = l.rest[end:]
}

// take consumes text up to and including the delimiter, and returns it without.
func (l *lexer) take(delimiter string) (text string) {
	text, l.rest, _ = strings.Cut(l.rest, delimiter)
	return text
}

func (l *lexer) add(text string) { l.word, l.inWord = append(l.word, text...), true }

func (l *lexer) endWord() {
	if l.inWord {
		l.current = append(l.current, string(l.word))
	}
	l.word, l.inWord = l.word[:0], false
}

func (l *lexer) endCommand() {
	l.endWord()
	if len(l.current) > 0 {
		l.commands = append(l.commands, l.current)
	}
	l.current = nil
}
