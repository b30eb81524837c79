package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// runMeasured also returns the peak resident size in MiB. The kernel's rusage would include this process's.
func runMeasured(t *testing.T, binary string, args ...string) (got outcome, peak int) {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Stderr = &stderr
	require.NoError(t, cmd.Start())
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		mark := highWaterMark.FindSubmatch(status)
		if mark == nil { // it has exited
			break
		}
		peak, _ = strconv.Atoi(string(mark[1]))
		time.Sleep(2 * time.Millisecond)
	}
	_ = cmd.Wait() // the exit code is part of the outcome
	require.Positive(t, peak)
	return outcome{code: cmd.ProcessState.ExitCode(), stderr: stderr.String()}, peak >> 10
}

func TestCheckStaysUnder512MiB(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "runnergate")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, ".").CombinedOutput()
	require.NoError(t, err, string(output))

	script := func(size int) string {
		return tidyRunner + "          command: [sh, -c, '" + strings.Repeat("a;", size/2) + "']\n"
	}
	claims := `{"apiVersion": "apps/v1", "kind": "StatefulSet", "spec": {"template": {"spec": {"containers": [
		{"image": "gitea/act_runner"}]}}, "volumeClaimTemplates": [` + strings.Repeat("{},", 49_000) + "{}]}}"
	annotations := "annotations:\n" + numbered("        runnergate.io/a%d: b\n", 20_000)
	typos := strings.Replace(tidyRunner, "annotations:\n", annotations, 1)
	for name, c := range map[string]struct {
		text    string
		files   int
		refusal string // empty if either a verdict or a refusal will do
	}{
		"a 16 MB script":       {script(16_000_000), 1, "limit of 3 MiB"},
		"a million containers": {tidyRunner + strings.Repeat("        - {}\n", 1_000_000), 1, "limit of 500000 values"},
		"the densest YAML":     {"apiVersion: v1\nkind: A\na: [" + strings.Repeat("a: b,", 499_000) + "]", 2, ""},
		"deep nesting":         {tidyRunner + "  a: " + strings.Repeat("[", 9000) + strings.Repeat("]", 9000), 64, ""},
		"1 MB scripts":         {script(1_000_000), 64, ""},
		"claim templates":      {claims, 64, "limit of 512 MiB"},
		"many findings":        {typos, 1, ""},
		"too many findings":    {typos, 8, "limit of 32 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			directory := t.TempDir()
			for i := range c.files {
				writeFile(t, directory, strconv.Itoa(i)+".yaml", c.text)
			}
			got, peak := runMeasured(t, binary, "check", "-f", directory, "-o", "sarif")
			t.Logf("peak: %d MiB", peak)
			assert.Less(t, peak, 512)
			assert.Contains(t, got.stderr, c.refusal)
			assert.Equal(t, strings.Contains(got.stderr, "limit of"), got.code == 2, got.stderr)
		})
	}
}
