package runner

import (
	"slices"
	"strings"
)

// lexer splits a script into commands and words. It is no shell parser on
// purpose: the kubelet's $(VAR) is not shell, and a script that a parser would
// refuse must still be recognised.
type lexer struct {
	rest      string
	word      []byte
	inWord    bool
	words     []string // of every command, so that they share one array
	first     int      // the first of words in the current command
	commands  []command
	lineStart int      // the first of commands on this line
	inner     []string // scripts within this one: substitutions, and here-documents for a shell
}

const usualWords = 16

func lex(script string) (commands []command, inner []string) {
	l := lexer{rest: script, words: make([]string, 0, usualWords), commands: make([]command, 0, usualWords/2)}
	for l.rest != "" {
		l.step()
	}
	l.endCommand()
	return l.commands, l.inner
}

func (l *lexer) step() {
	switch c := l.rest[0]; {
	case c == ' ' || c == '\t' || c == '\r':
		l.endWord()
		l.rest = l.rest[1:]
	case c == '\n', c == '#' && !l.inWord:
		l.take("\n")
		l.endLine()
	case strings.IndexByte(";&|()", c) >= 0:
		l.endCommand()
		l.rest = l.rest[1:]
	case c == '<' || c == '>':
		l.redirection()
	case c == '\'':
		l.rest = l.rest[1:]
		l.add(l.take("'"))
	case c == '"':
		l.doubleQuoted()
	case l.inWord || !l.simpleWord():
		l.plain()
	}
}

// simpleWord takes a whole word that has no quote, escape or substitution, as most have, without copying it.
func (l *lexer) simpleWord() bool {
	end := strings.IndexFunc(l.rest, func(r rune) bool {
		return r <= ')' || r == ';' || r == '<' || r == '>' || r == '\\' || r == '`' || r == '|'
	})
	if end < 0 {
		end = len(l.rest)
	}
	if end == 0 || end < len(l.rest) && strings.IndexByte(" \n;", l.rest[end]) < 0 {
		return false
	}
	l.words, l.rest = append(l.words, l.rest[:end]), l.rest[end:]
	return true
}

// redirection makes an operator such as >, >& or <<- a word of its own.
func (l *lexer) redirection() {
	l.endWord()
	operator := l.rest[:len(l.rest)-len(strings.TrimLeft(l.rest, "<>&-"))]
	l.words, l.rest = append(l.words, operator), l.rest[len(operator):]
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
	switch c := l.rest[0]; {
	case c == '\\' && (strings.HasPrefix(l.rest, "\\\n") || strings.HasPrefix(l.rest, "\\\r\n")):
		l.take("\n")
	case c == '\\' && len(l.rest) > 1:
		l.add(l.rest[1:2])
		l.rest = l.rest[2:]
	case c == '$' && strings.HasPrefix(l.rest, "$("):
		l.substitution(l.bracketed('(', ')'))
	case c == '$' && strings.HasPrefix(l.rest, "${"):
		l.add("${" + l.bracketed('{', '}') + "}")
	case c == '`':
		l.rest = l.rest[1:]
		l.substitution(l.take("`"))
	default:
		l.add(l.rest[:1])
		l.rest = l.rest[1:]
	}
}

func (l *lexer) substitution(script string) {
	l.add("$(" + script + ")")
	if hasBlank(script) {
		l.inner = append(l.inner, script)
	}
}

// bracketed consumes $(...) or ${...}, and returns what is inside.
func (l *lexer) bracketed(opening, closing byte) string {
	text := l.rest[2:]
	for i, open := 0, 1; i < len(text); i++ {
		switch text[i] {
		case opening:
			open++
		case closing:
			open--
		}
		if open == 0 {
			l.rest = text[i+1:]
			return text[:i]
		}
	}
	l.rest = ""
	return text
}

// endLine passes over the line's here-documents. They are data, such as a
// manifest for kubectl, unless the line hands them to a shell or a script file.
func (l *lexer) endLine() {
	l.endCommand()
	line := l.commands[l.lineStart:]
	l.lineStart = len(l.commands)
	var bodies []string
	for _, c := range line {
		for i := 1; i < len(c); i++ {
			if c[i-1] == "<<" || c[i-1] == "<<-" {
				bodies = append(bodies, l.hereDocument(c[i]))
			}
		}
	}
	takesScript := func(c command) bool { return slices.ContainsFunc(c, isShell) || slices.ContainsFunc(c, isScriptFile) }
	if len(bodies) > 0 && slices.ContainsFunc(line, takesScript) {
		l.inner = append(l.inner, bodies...)
	}
}

func (l *lexer) hereDocument(delimiter string) string {
	body := l.rest
	for l.rest != "" {
		length := len(body) - len(l.rest)
		if strings.TrimSpace(l.take("\n")) == delimiter {
			return body[:length]
		}
	}
	return body
}

// take consumes text up to and including the delimiter, and returns it without.
func (l *lexer) take(delimiter string) (text string) {
	text, l.rest, _ = strings.Cut(l.rest, delimiter)
	return text
}

func (l *lexer) add(text string) { l.word, l.inWord = append(l.word, text...), true }

func (l *lexer) endWord() {
	if l.inWord {
		l.words = append(l.words, string(l.word))
	}
	l.word, l.inWord = l.word[:0], false
}

func (l *lexer) endCommand() {
	l.endWord()
	if l.first < len(l.words) {
		l.commands = append(l.commands, slices.Clip(l.words[l.first:]))
	}
	l.first = len(l.words)
}
