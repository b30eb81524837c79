package files

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/testbed/tools"
)

func aliasBomb() string {
	text := "a0: &a0 [x, x]\n"
	for i := range 60 {
		text += fmt.Sprintf("a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n", i+1, i)
	}
	return text
}

func TestInputPastALimitIsRefusedCheaply(t *testing.T) {
	const list = `{"apiVersion": "v1", "kind": "List", "items": [`
	maxAllocated := 256 << 20
	if tools.RaceDetector() { // it makes a slice that grows allocate twice
		maxAllocated *= 2
	}
	for _, c := range []struct{ text, want string }{
		{aliasBomb(), "aliases expand beyond the limit of 16 MiB"},
		{"a: &a [*a]", "aliases expand beyond"},
		{strings.Repeat("#", maxFileBytes+1), "file is over the limit of 64 MiB"},
		{"a: " + strings.Repeat("x", maxDocumentBytes), "document is over the limit of 16 MiB"},
		{"a: [" + strings.Repeat("1,", maxDocumentValues) + "]", "500000 values"},
		{`{"a": [` + strings.Repeat("1,", maxJSONValues+1) + "1]}", "1000000 values"},
		{pod + "      args: [" + strings.Repeat("x", maxObjectBytes) + "]", "the API server's limit of 3 MiB"},
		{pod + strings.Repeat("    - {}\n", maxObjectValues), "50000 keys and values"},
		{strings.Repeat("-\n", maxFileValues+1), "5 million values"},
		{"a: " + strings.Repeat("[", 20_000), "exceeded max depth of 10000"},
		{strings.Repeat(`{"a":`, 20_000), "exceeded max depth of 10000"},
		{strings.Repeat("a\n---\n", maxDocuments+1), "limit of 100000 documents"},
		{strings.Repeat("{}", 2*maxDocuments), "limit of 100000 documents"},
		{list + strings.Repeat("{},", maxDocuments) + "{}]}", "limit of 100000 items"},
		{strings.Repeat(list, 9) + strings.Repeat("]}", 9), "Lists within Lists"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		set := read(c.text)
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, errors.Join(set.Problems...), c.want)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(maxAllocated), c.want)
	}
}
