package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/rule"
)

type outcome struct {
	code           int
	stdout, stderr string
}

func callAs(name, stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	root := newRootCommand(name)
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	code := run(root)
	return outcome{code, stdout.String(), stderr.String()}
}

func call(args ...string) outcome { return callAs("runnergate", "", args...) }

func checkText(text string, args ...string) outcome {
	return callAs("runnergate", text, append([]string{"check", "-f", "-"}, args...)...)
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	file := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func TestExplainListsAndExplainsEveryRule(t *testing.T) {
	list := call("explain")
	for _, r := range rule.All {
		assert.Contains(t, list.stdout, r.Summary)
		one := call("explain", r.ID)
		assert.Zero(t, one.code)
		text := strings.Join(strings.Fields(one.stdout), " ")
		for _, part := range []string{r.Why, r.Example, r.Fix} {
			assert.Contains(t, text, strings.Join(strings.Fields(part), " "), r.ID)
		}
	}
}

func TestExplainTakesAnIDAsItIsPasted(t *testing.T) {
	for _, id := range []string{"[claim-reuse]", "Claim-Reuse:", "ClaimReuse"} {
		assert.Equal(t, call("explain", "claim-reuse"), call("explain", id))
	}
	misspelt := call("explain", "claim-resue")
	assert.Equal(t, 2, misspelt.code)
	assert.Contains(t, misspelt.stderr, "claim-reuse")
}

func TestVersion(t *testing.T) {
	version = "v1.2.3"
	t.Cleanup(func() { version = "" })
	assert.Regexp(t, `^runnergate v1\.2\.3 go\S+ \w+/\w+\n$`, call("version").stdout)
	assert.Contains(t, call("--version").stdout, "v1.2.3")
}

func TestCompletion(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Contains(t, call("completion", shell).stdout, "__complete", shell)
	}
	assert.Contains(t, call("__complete", "explain", "claim-").stdout, "claim-reuse\n")
	assert.Contains(t, call("__complete", "check", "-o", "").stdout, "text\njson\nsarif\n")
}

func TestHelpShowsTheNameThatItWasCalledBy(t *testing.T) {
	help := callAs("/usr/local/bin/kubectl-runnergate", "", "check", "--help").stdout
	assert.Contains(t, help, "Usage:\n  kubectl runnergate check")
	assert.Contains(t, help, "| kubectl runnergate check -f -")
	assert.NotContains(t, call("check", "--help").stdout, "kubectl runnergate")
}

func TestACleanRunReturnsNoError(t *testing.T) {
	root := newRootCommand("runnergate")
	root.SetArgs([]string{"check", "-f", "-"})
	root.SetIn(strings.NewReader("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"))
	root.SetOut(io.Discard)
	root.SetErr(io.Discard)
	assert.NoError(t, root.Execute())
}
