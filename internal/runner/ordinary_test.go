package runner

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each document of the file is a pod's spec. Its first line has a name and then what describe should return.
func TestOrdinaryPods(t *testing.T) {
	text, err := os.ReadFile("testdata/ordinary.yaml")
	require.NoError(t, err)
	for document := range strings.SplitSeq(string(text), "---\n") {
		heading, spec, _ := strings.Cut(document, "\n")
		name, want, found := strings.Cut(heading, ": ")
		require.True(t, found, heading)
		pod := decode(t, "apiVersion: v1\nkind: Pod\nspec:\n  "+strings.ReplaceAll(spec, "\n", "\n  "))
		assert.Equal(t, want, describe(Read(&pod.Object)), name)
	}
}

func describe(w *Workload) string {
	if !w.IsRunner() {
		return "no runner"
	}
	parts := []string{string(w.Flavor), outcome(w.Registration)}
	if slot := w.Registration.Slot; slot.Found() {
		parts[1] = slot.String()
	}
	if w.NeverRegisters().Reason != "" {
		parts = append(parts, "never registers")
	}
	if daemon, found := w.DockerDaemon(); found {
		parts = append(parts, "docker in "+daemon.Name)
	}
	if foreign := w.ForeignContainers(); len(foreign) > 0 {
		parts = append(parts, "foreign "+strings.Join(foreign, " "))
	}
	return strings.Join(append(parts, cmp.Or(written(w), "no address")), ", ")
}
