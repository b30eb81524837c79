package shell

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/object"
)

const testBudget = 64 << 10

// readable shows the markers in a word.
var readable = strings.NewReplacer(shellVariable, "<", podVariable, "<pod ", endOfName, ">",
	unknown, "?", fileContent, "<file>", trimming, "~")

// read returns a command line's Script, and the commands of the scripts in it.
func read(env []object.EnvVar, argv ...string) (*Script, []Command) {
	var commands []Command
	script, budget := New(&object.Container{Command: argv, Env: env}), testBudget
	script.Read(&budget, func(c Command) { commands = append(commands, c) })
	return script, commands
}

func show(commands []Command) string {
	var lines []string
	for _, c := range commands {
		if len(c.Words) > 0 {
			lines = append(lines, readable.Replace(strings.Join(c.Words, "|")))
		}
	}
	return strings.Join(lines, "; ")
}

func TestCommands(t *testing.T) {
	for text, want := range map[string]string{
		"a b; c && d | e":                    "a|b; c; d; e",
		`a "b c" 'd "e"' f\ g "" "\(\$"`:     `a|b c|d "e"|f g||\($`,
		"a \\\n b \\\r\n c\r\nd":             "a|b|c; d",
		"# it's off\na b#c # d":              "a|b#c",
		"a $(b $(c) d) `e f`":                "a|?|?; b|?|d; c; e|f",
		"a ${B:?not set} '$B' ${B%x} ${#B}":  "a|<B>|$B|?|?",
		"a $B>/dev/null 2>&1":                "a|<B>",
		"a <<END\nit's\nEND\nb":              "a; b",
		"a <<-'END' | b\n\tc\n\tEND\r\nd\n":  "a; b; d",
		"sh <<'END'\na $B\nEND":              "sh; a|<B>",
		"kubectl exec x -- sh <<END\na\nEND": "kubectl|exec|x|--|sh",
		"a <<< b\nc":                         "a; c",
		"a $(echo x | tr -d ')') b":          "a|x~|b; echo|x; tr|-d|)",
		"case $A in a|b) c ;; *) d ;; esac":  "c; d",
		"f() { a; }; function g { b; }; f":   "a; b; f",
		"a=(b 'c d'); e \"${a[@]}\" $((1))":  "e|?|?",
		"a $(cat f) $(< f)":                  "a|<file>|<file>; cat|f",
	} {
		script, commands := read(nil, "sh", "-c", text)
		assert.Equal(t, want, show(commands[1:]), text)
		assert.False(t, script.Invalid, text)
	}
}

func TestKubernetesExpandsFirst(t *testing.T) {
	env := []object.EnvVar{{Name: "a", Value: "1"}, {Name: "FLAGS", Value: "--b $(a) $(LATER)"}, {Name: "LATER"}}
	for text, want := range map[string]string{
		"x '$(a)' $(UNSET)":  "x|<pod a>|<pod UNSET>",
		"x $(hostname)":      "x|?; hostname",
		"x $$(a) $${a} $$a":  "x|?|<a>|<a>; a",
		"x $(FLAGS)":         "x|--b|<pod a>|?; LATER",
		"x '$$$(a)' '$$$$b'": "x|$<pod a>|$$b",
	} {
		_, commands := read(env, "sh", "-c", text)
		assert.Equal(t, want, show(commands[1:]), text)
	}
	_, commands := read(env, "x", "$(FLAGS)", "$a")
	assert.Equal(t, "x|--b <pod a> $(LATER)|$a", show(commands), "without a shell, nothing is split or expanded again")
}

func TestSource(t *testing.T) {
	for text, want := range map[string]string{
		"A=x; use $(A)":                     "A",
		"A=x; use $A":                       "",
		"use $A; A=":                        "A",
		"env B=$A true; use $B":             "A",
		"f() { local t=$1; use $t; }; f $A": "A",
		"f() { use $1; }; f $A; f $B":       "",
		"use $1":                            "",
		`sh -c 'use "$1"' name $A`:          "A",
		`if [ -z "$A" ]; then echo no; A=$(cat f); fi; use $A`: "A",
		`if [ -z "$A" ]; then echo no; fi; A=$(get); use $A`:   "",
		`[[ -z $A ]] && [ -f f ] && A=$(cat f); use $A`:        "A",
		`[ -n "$A" ] || A=$(cat f); use $A`:                    "A",
		`[ ! -z "$A" ] && A=$(get); use $A`:                    "",
		`[ -z "$A" ] || A=$(get); use $A`:                      "",
		"for A in x; do use $A; done":                          "",
		"A+=x; use $A":                                         "",
	} {
		script, commands := read(nil, "sh", "-c", text)
		uses := 0
		for _, c := range commands {
			if c.Program == "use" {
				name, _ := script.Source(c.Words[1])
				assert.Equal(t, want, name, text)
				uses++
			}
		}
		assert.Equal(t, 1, uses, text)
	}
}

func TestCommentsAreNotMentions(t *testing.T) {
	script, _ := read(nil, "sh", "-c", "# one\ncat <<END\ntwo\nEND\necho 'three' ${four%x} # five", "six")
	for text, want := range map[string]bool{
		"one": false, "two": true, "three": true, "four": true, "five": false, "six": true,
	} {
		assert.Equal(t, want, script.Mentions(text), text)
	}
}

func TestAnInvalidScriptIsReadAsFarAsPossible(t *testing.T) {
	for text, want := range map[string]string{
		"a b; c 'never closed":                 "a|b",
		"if a; then b $C":                      "a; b|<C>",
		"a\nwhile b; do\n c \\\n d\n ) )\n e;": "a; b; c|d; e",
	} {
		script, commands := read(nil, "sh", "-c", text)
		assert.Contains(t, show(commands[1:]), want, text)
		assert.True(t, script.Invalid, text)
	}
}

func TestDeepNestingNeedsLittleStack(t *testing.T) {
	for _, piece := range []string{"(", "$(", "{ ", "a&&", "a|", "$((", "${a:-", "if a;then ", "[[ ! ", "\"$(", "f(){ "} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		script, _ := read(nil, "sh", "-c", strings.Repeat(piece, testBudget/len(piece)-1)+"a")
		runtime.ReadMemStats(&after)
		assert.True(t, script.TooLarge || script.Invalid, piece)
		assert.Less(t, int(after.StackInuse)-int(before.StackInuse), 16<<20, piece) // the race detector doubles it
	}
	script, _ := read(nil, "sh", "-c", strings.Repeat("a && ", 300)+strings.Repeat("( ", 50)+"b"+strings.Repeat(" )", 50))
	assert.False(t, script.TooLarge || script.Invalid, "real scripts are well within the limit")
}

func FuzzRead(f *testing.F) {
	for _, text := range []string{
		"f() { a $1; }; f $(echo $B | xargs)", "if [[ -z $A ]]; then A=(b); fi", "cat <<E | sh\n$(A)\nE", "case a in b) (c |",
		"for a in b; do export c=\"${d:-`e`}", "while a; do b > c & done; function", "[ -n $a ] || a+=$((1", "()(",
		"timeina=$((elif let  ",
	} {
		f.Add(text)
	}
	f.Fuzz(readAnything)
}

// Random shell tokens reach the half-built syntax trees that the parser returns when it recovers from an error.
func TestRandomScriptsAreSurvived(t *testing.T) {
	tokens := strings.Split(`( ) () { } [[ ]] [ ] (( )) $( $(( ${ $A $1 ${A:- $(A) "$A" " ' ; ;; & && || | ! `+
		"< > << <<E E ` \\ \n # if then elif else fi for in do done while case esac function select time "+
		"coproc let export a a= a=( a[ -z -n sh -c echo read <( @( =~", " ")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text strings.Builder
		for range 1 + random.IntN(10) {
			text.WriteString(tokens[random.IntN(len(tokens))] + strings.Repeat(" ", random.IntN(3)))
		}
		require.NotPanics(t, func() { readAnything(t, text.String()) }, "%q", text.String())
	}
}

func readAnything(t *testing.T, text string) {
	script, commands := read([]object.EnvVar{{Name: "A", Value: text}}, "sh", "-c", text)
	for _, c := range commands {
		for _, word := range c.Words {
			name, _ := script.Source(word)
			value, _ := script.Expand(word)
			assert.False(t, strings.ContainsAny(name+value, markers), "a marker left the package")
		}
	}
}
