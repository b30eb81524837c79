// Package shell reads the commands and variables of a container, without running anything.
//
// A word is a string with its quotes removed. Where the text is not literal, the word holds a
// marker instead, which Script.Expand and Script.Source resolve.
package shell

import (
	"bytes"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// maxNesting bounds scripts within scripts, as in sh -c 'su -c "..."'.
const maxNesting = 3

// Script is what a container's command line, and the scripts in it, do with variables.
type Script struct {
	TooLarge bool // it is over the budget or nested too deeply, so nothing is known of it
	Invalid  bool // it is not valid shell, so it was read line by line and may be misread

	// Open, if set, returns the text of a file that the container starts, or "". It is then read like an inline script.
	Open func(file string) string

	container *object.Container
	env       map[string]string // built on first use
	assigned  map[string]string // by the script
	trimmed   map[string]bool   // the script empties these or takes characters out
	functions map[string]bool
	text      []byte // every literal, without comments

	budget *int
	visit  func(Command)
}

// New returns a Script that knows the container's env. Read adds its command line.
func New(c *object.Container) *Script { return &Script{container: c} }

// Read calls visit for the command line and then for each command of its
// scripts. It takes the bytes that it parses from budget, and keeps no syntax tree.
func (s *Script) Read(budget *int, visit func(Command)) {
	argv := Words(slices.Concat(s.container.Command, s.container.Args))
	if len(argv) == 0 {
		return
	}
	s.budget, s.visit = budget, visit
	s.assigned, s.trimmed, s.functions = map[string]string{}, map[string]bool{}, map[string]bool{}
	size := len(argv)
	for i, word := range argv {
		argv[i] = expandKubernetes(word, s.referenceInCommand)
		size += len(word)
	}
	s.text = make([]byte, 0, min(size, *budget))
	if len(s.container.Command) == 0 && hasBlank(argv[0]) && !IsFlag(argv[0]) {
		argv = slices.Insert(argv, 0, "sh", "-c") // only such an entrypoint could use it
	}
	s.run(Command{Words: argv}, 0)
	if s.TooLarge {
		*s = Script{container: s.container, TooLarge: true}
	}
}

// Mentions reports whether the command line or a script holds any of the texts outside a comment.
func (s *Script) Mentions(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(s.text, []byte(text)) })
}

func (s *Script) record(text string) { s.text = append(append(s.text, text...), ' ') }

// spend takes bytes from the budget, if it has that many.
func (s *Script) spend(size int) bool {
	if s.TooLarge = s.TooLarge || size > *s.budget; !s.TooLarge {
		*s.budget -= size
	}
	return !s.TooLarge
}

// run records what a command assigns, visits it, and reads the script that it hands to a shell.
func (s *Script) run(c Command, depth int) {
	before, program, args := c.split()
	c.Program = program
	for _, word := range before {
		if name, value, _ := strings.Cut(word, "="); isAssignment(word) {
			s.assign(name, value)
		}
	}
	script := c.scriptIndex()
	for i, word := range c.Words {
		if depth == 0 && i != script { // the parser records the words of a script
			s.record(word)
		}
	}
	text, fileArgs := s.open(c.Words[len(before):])
	switch {
	case text != "" && script < 0 && depth < maxNesting:
		s.assignArguments("", fileArgs)
		s.parse(text, false, depth+1)
		return
	case script >= 0 && depth < maxNesting:
		s.visit(Command{Words: c.Words})
		s.assignArguments("", c.Words[min(script+2, len(c.Words)):]) // the first of them is $0
		s.parse(c.Words[script], slices.ContainsFunc(c.Words[:script], isWindowsShell), depth+1)
		return
	case s.functions[c.Program]:
		s.assignArguments(c.Program, args)
		c.Program = ""
	case c.Program == "read":
		for _, name := range args {
			s.assign(name, fileContent)
		}
	}
	s.visit(c)
}

// open returns the text and the arguments of a file that is run directly, by a shell or with source.
func (s *Script) open(command Words) (text string, args Words) {
	if s.Open == nil || len(command) == 0 {
		return "", nil
	}
	i := 0
	if isShell(command[0]) || command[0] == "source" || command[0] == "." {
		i = 1 + slices.IndexFunc(command[1:], func(word string) bool { return !IsFlag(word) && word != "pipefail" })
	}
	if !strings.ContainsAny(command[i], "/.") {
		return "", nil
	}
	return s.Open(command[i]), command[i+1:]
}
