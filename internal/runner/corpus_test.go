package runner_test

import (
	"cmp"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/source/files"
)

// labels is a row of expected.tsv, less its file and note.
type labels struct {
	kind, name, isRunner, flavor, needsRecreate, tokenContainer, tokenSlot, scope string
}

func TestCorpus(t *testing.T) {
	for _, dir := range []string{"testdata/corpus", "testdata/further"} {
		rows := readTable(t, filepath.Join(dir, "expected.tsv"))
		files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
		require.NoError(t, err)
		require.Len(t, rows, len(files), "every manifest has a row")
		for _, row := range rows {
			t.Run(row[0], func(t *testing.T) {
				want := labels{row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8]}
				assert.Equal(t, want, label(t, filepath.Join(dir, row[0])), row[9])
			})
		}
	}
}

func readTable(t *testing.T, file string) [][]string {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	reader := csv.NewReader(strings.NewReader(string(text)))
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	require.NoError(t, err)
	return rows[1:]
}

func label(t *testing.T, file string) labels {
	t.Helper()
	text, err := files.ReadFile(file)
	require.NoError(t, err)
	set := files.Parse(file, text)
	set.Place(&files.Root{}, "ci")
	files.NewIndex().Add(set)
	require.Empty(t, set.Problems)
	workloads := slices.DeleteFunc(slices.Clone(set.Objects), func(o *files.Object) bool { return o.IsClaim() })
	require.Len(t, workloads, 1)
	w := workloads[0].Workload
	p := policy.Policy{FromFiles: true}
	findings := func(w *runner.Workload) []rule.Finding {
		s := p.Resolve(w)
		s.Input = workloads[0]
		return p.Evaluate(t.Context(), s, rule.All).Findings()
	}
	if !w.IsRunner() {
		assert.Empty(t, findings(w), "what is no runner is left alone")
	}

	asRunner := *w
	asRunner.Flavor = cmp.Or(w.Flavor, runner.Custom)
	recreates := slices.ContainsFunc(findings(&asRunner), func(f rule.Finding) bool {
		return f.Rule == rule.RecreateStrategy.ID
	})
	word := map[bool]string{true: "yes", false: "no"}
	got := labels{
		kind: w.Kind, name: w.Metadata.Name, isRunner: word[w.IsRunner()], flavor: cmp.Or(string(w.Flavor), "-"),
		needsRecreate: word[recreates], tokenContainer: "-", tokenSlot: "none",
		scope: cmp.Or(p.Resolve(w).Binding.Scope.String(), "-"),
	}
	if slot := w.Registration.Slot; slot.Found() {
		got.tokenContainer, got.tokenSlot = slot.Name, "env:"+slot.Env
		if i := slot.EnvIndex(slot.Env + "_FILE"); i >= 0 {
			got.tokenSlot = "file:" + slot.Container.Env[i].Value
		}
	}
	return got
}
