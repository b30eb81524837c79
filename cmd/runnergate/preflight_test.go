package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPreflightSucceedsWhateverItIsGiven(t *testing.T) {
	for _, args := range [][]string{
		{"--no-such-flag"},
		{"--state-file"},
		{"--forge-url", "https://forge.example.com"},
		{"stray"},
		{"--state-file", t.TempDir(), "--forge-url", "nonsense"},
	} {
		var said strings.Builder
		cmd := newPreflightCommand()
		cmd.SetArgs(args)
		cmd.SetErr(&said)
		require.NoError(t, cmd.ExecuteContext(t.Context()), args)
		assert.Contains(t, said.String(), "nothing was changed", args)
	}
}
