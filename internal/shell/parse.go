package shell

import (
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxDepth        = 2000 // of the syntax tree, and of the parser's stack
	maxInvalidLines = 500
	maxRecoveries   = 8 // closing quotes and keywords that a line of an invalid script may lack
)

var (
	parsers      = sync.Pool{New: func() any { return syntax.NewParser() }}
	errTooDeep   = errors.New("the script is nested too deeply")
	escape       = regexp.MustCompile(`\\(.)`)
	quotedEscape = regexp.MustCompile("\\\\([$`\"\\\\])")
	// These make the simple commands of PowerShell and cmd readable as shell.
	cmdVariable    = regexp.MustCompile(`%(\w+)%`)
	fromPowerShell = strings.NewReplacer(
		"$env:", "$", "$Env:", "$", "`\n", " ", "`\r\n", " ", `\`, "/", "{", "\n", "}", "\n", "& ", "\n")
)

// depthLimiter stops the parser, which is recursive and has no limit of its own, when it asks for more input.
type depthLimiter struct{ *strings.Reader }

func (r depthLimiter) Read(buffer []byte) (int, error) {
	if r.Size() > int64(len(buffer)) && runtime.Callers(maxDepth, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(buffer)
}

func (s *Script) parse(text string, windows bool, nesting int) {
	if !s.spend(len(text)) {
		return
	}
	if windows {
		text = cmdVariable.ReplaceAllString(fromPowerShell.Replace(text), "$${$1}")
	} else if s.parseValid(&text, 0, nesting) {
		return
	}
	s.Invalid = true
	s.visit(Command{Program: unknown})
	for _, line := range strings.SplitN(strings.ReplaceAll(text, "\\\n", ""), "\n", maxInvalidLines) {
		s.parseValid(&line, maxRecoveries, nesting)
	}
}

// parseValid reads one statement at a time, cutting each from the text, and reports whether all are valid.
func (s *Script) parseValid(text *string, recoveries, nesting int) bool {
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	defer func() { _ = recover() }() // some invalid scripts make the parser panic, or return half a tree
	syntax.RecoverErrors(recoveries)(parser)
	w, whole, valid := walker{Script: s, nesting: nesting, defaultUntil: map[string]uint{}}, *text, true
	for stmt, err := range parser.StmtsSeq(depthLimiter{strings.NewReader(whole)}) {
		s.TooLarge = s.TooLarge || errors.Is(err, errTooDeep)
		if valid = err == nil; valid {
			syntax.Walk(stmt, w.enter)
			*text = whole[min(int(stmt.End().Offset()), len(whole)):]
		}
	}
	return valid
}

// walker visits the syntax tree of one script.
type walker struct {
	*Script
	nesting, depth int
	function       *syntax.FuncDecl // the last one that was entered
	pipedToShell   *syntax.Stmt
	defaultUntil   map[string]uint // for a variable that was found empty, the end of the branch that follows
}

func (w *walker) enter(node syntax.Node) bool {
	if node == nil {
		w.depth--
		return true
	}
	if w.TooLarge = w.TooLarge || w.depth > maxDepth; w.TooLarge {
		return false
	}
	w.depth++
	switch n := node.(type) {
	case *syntax.Lit:
		w.record(n.Value)
	case *syntax.SglQuoted:
		w.record(n.Value)
	case *syntax.Stmt:
		w.statement(n)
	case *syntax.Assign:
		w.assignment(n)
	case *syntax.WordIter:
		w.assign(n.Name.Value, unknown)
	case *syntax.FuncDecl:
		w.function, w.functions[n.Name.Value] = n, true
	case *syntax.IfClause:
		if len(n.Cond) > 0 && len(n.Then) > 0 {
			w.noteDefault(n.Cond[0], "-z", n.Then[len(n.Then)-1])
		}
	case *syntax.BinaryCmd:
		if operator, isCondition := emptyWhen[n.Op]; isCondition {
			w.noteDefault(n.X, operator, n.Y)
		} else if _, program, _ := w.words(n.Y).split(); isShell(program) {
			w.pipedToShell = n.X
		}
	}
	return true
}

// emptyWhen has the test on the left of an operator that lets its right side run only for an empty variable.
var emptyWhen = map[syntax.BinCmdOperator]string{syntax.AndStmt: "-z", syntax.OrStmt: "-n"}

// noteDefault notes a branch that runs only if a variable is empty, as in [ -z "$T" ] && T=$(cat file).
func (w *walker) noteDefault(test *syntax.Stmt, operator string, branch *syntax.Stmt) {
	if both, ok := test.Cmd.(*syntax.BinaryCmd); ok && both.Op == syntax.AndStmt && operator == "-z" {
		test = both.X
	}
	words := w.words(test)
	if name, ok := variableIn(words.Flag(operator)); ok && !test.Negated && !words.Has("!", "-o") {
		w.defaultUntil[name] = max(w.defaultUntil[name], branch.End().Offset())
	}
}

func (w *walker) statement(n *syntax.Stmt) {
	c := Command{Words: w.words(n)}
	for _, redirect := range n.Redirs {
		if redirect.Op == syntax.RdrOut && redirect.N == nil {
			c.Output = w.word(redirect.Word)
		}
	}
	if len(c.Words) == 0 && c.Output == "" {
		return
	}
	w.run(c, w.nesting)
	// A here-document is data, such as a manifest for kubectl, unless it goes to a shell or a script file.
	_, program, args := c.split()
	isScript := n == w.pipedToShell || isShell(program) || strings.HasSuffix(c.Output, ".sh") ||
		program == "tee" && len(args.ScriptFiles()) > 0
	for _, redirect := range n.Redirs {
		if redirect.Hdoc != nil && isScript && w.nesting < maxNesting {
			w.parse(w.join(redirect.Hdoc.Parts, quotedEscape), false, w.nesting+1)
		}
	}
}

// assignment also visits flags that are gathered in a variable, as if the script had used set --.
func (w *walker) assignment(n *syntax.Assign) {
	if n.Name == nil || n.Naked || n.Pos().Offset() < w.defaultUntil[n.Name.Value] {
		return
	}
	value := w.word(n.Value)
	gathered := strings.Fields(value)
	if n.Array != nil {
		for _, element := range n.Array.Elems {
			gathered = append(gathered, w.word(element.Value))
		}
	}
	if n.Array != nil || n.Append {
		value = unknown
	}
	w.assign(n.Name.Value, value)
	if slices.ContainsFunc(gathered, IsFlag) {
		w.visit(Command{Words: gathered, Program: "set"})
	}
}

// words returns the words of a simple command or of a test such as [[ -z $T ]], and nil for any other statement.
func (w *walker) words(stmt *syntax.Stmt) (words Words) {
	switch n := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		words = make(Words, len(n.Args))
		for i, arg := range n.Args {
			words[i] = w.word(arg)
		}
	case *syntax.TestClause:
		if test, ok := n.X.(*syntax.UnaryTest); ok {
			operand, _ := test.X.(*syntax.Word)
			words = Words{"test", test.Op.String(), w.word(operand)}
		}
	}
	return words
}

func (w *walker) word(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return w.join(word.Parts, escape)
}

func (w *walker) join(parts []syntax.WordPart, escapes *regexp.Regexp) string {
	if len(parts) == 1 {
		return w.part(parts[0], escapes)
	}
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(w.part(part, escapes))
	}
	return text.String()
}

func (w *walker) part(part syntax.WordPart, escapes *regexp.Regexp) string {
	switch n := part.(type) {
	case *syntax.Lit:
		if !strings.Contains(n.Value, `\`) {
			return n.Value
		}
		return escapes.ReplaceAllString(n.Value, "$1")
	case *syntax.SglQuoted:
		return n.Value
	case *syntax.DblQuoted:
		return w.join(n.Parts, quotedEscape)
	case *syntax.ParamExp:
		return w.parameter(n)
	case *syntax.CmdSubst:
		if len(n.Stmts) == 1 {
			return w.output(n.Stmts[0])
		}
	}
	return unknown
}

// parameter accepts $X, forms such as ${X:-default} that leave a value as it is, and ${X//[[:space:]]/}.
func (w *walker) parameter(n *syntax.ParamExp) string {
	changes := n.Exp != nil && (n.Exp.Op < syntax.DefaultUnset || n.Exp.Op > syntax.AssignUnsetOrNull)
	switch {
	case changes || n.Param == nil || n.Excl || n.Length || n.Index != nil || n.Slice != nil:
		return unknown
	case n.Repl != nil && n.Repl.All && n.Repl.With == nil && !strings.Contains(w.word(n.Repl.Orig), "*"):
		return Variable(n.Param.Value) + trimming
	case n.Repl != nil:
		return unknown
	case syntax.ValidName(n.Param.Value):
		return Variable(n.Param.Value)
	case w.function != nil && w.function.End().After(n.Pos()):
		return Variable(w.function.Name.Value + " " + n.Param.Value)
	}
	return Variable(" " + n.Param.Value)
}

// output returns what a command prints, if that is a file or a trimmed word, as in echo "$T" | tr -d '\n'.
func (w *walker) output(stmt *syntax.Stmt) string {
	for pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok; pipe, ok = stmt.Cmd.(*syntax.BinaryCmd) {
		filter := w.words(pipe.Y)
		if pipe.Op != syntax.Pipe || !slices.Equal(filter, Words{"xargs"}) && (!filter.Has("tr") || !filter.Has("-d")) {
			return unknown
		}
		stmt = pipe.X
	}
	switch words := w.words(stmt); {
	case words.Has("cat"), len(stmt.Redirs) > 0 && stmt.Redirs[0].Op == syntax.RdrIn:
		return fileContent
	case len(words) > 0 && (words[0] == "echo" || words[0] == "printf"):
		return words[len(words)-1] + trimming
	}
	return unknown
}
