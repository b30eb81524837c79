// Package phrase builds the parts of messages. It escapes users' text, so that it cannot break a line or a command.
package phrase

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/duration"
	"mvdan.cc/sh/v3/syntax"
)

const maxQuoted = 200

// Quote shows a user's text on one line, in quotes, cut short if it is long.
func Quote(text string) string { return strconv.Quote(Truncate(text, maxQuoted)) }

// Truncate cuts a text after a number of bytes, and marks the cut.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._/-]*$`)

// Word makes a name one word of a shell command. A name from a file, or one not yet validated, may hold anything.
func Word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	escaped := strconv.Quote(text)
	if strings.HasPrefix(text, "-") {
		escaped = `" ` + escaped[1:] // so that it cannot be a flag
	}
	return "'" + strings.ReplaceAll(escaped[1:len(escaped)-1], "'", `'\''`) + "'"
}

// Exact quotes a path or another value of the user's own for a shell. Unlike Word, it keeps every character.
func Exact(text string) string {
	quoted, err := syntax.Quote(text, syntax.LangBash)
	if err != nil { // only for a zero byte, which no argument has
		return Word(text)
	}
	return quoted
}

// Lines joins the parts that are not empty.
func Lines(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// List joins names as a sentence does.
func List(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// Age says how long ago something happened, as kubectl does.
func Age(now, then time.Time) string { return duration.HumanDuration(max(now.Sub(then), 0)) }

// Count puts a number before a noun, which takes an s unless the number is one.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Line escapes what could break a line or control a terminal.
func Line(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}
