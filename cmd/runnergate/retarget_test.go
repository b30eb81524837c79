package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPrintedCommandsNameTheClusterThatWasRead(t *testing.T) {
	const text = "Run kubectl now.\n  kubectl -n ci delete pvc data\n  helm install\n  runnergate doctor\n"
	printed := func(flags ...string) string {
		cmd := newAdoptCommand()
		require.NoError(t, cmd.ParseFlags(flags))
		var out strings.Builder
		require.NoError(t, forSameCluster(cmd, &out, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		}))
		return out.String()
	}
	assert.Equal(t, text, printed())
	assert.Equal(t, "Run kubectl now.\n  kubectl --context='a $b' -n ci delete pvc data\n"+
		"  helm --kube-context='a $b' install\n  runnergate --context='a $b' doctor\n", printed("--context", "a $b"))

	command, _, err := newRootCommand("runnergate").Find([]string{"--context=staging", "doctor"})
	require.NoError(t, err)
	assert.Equal(t, "doctor", command.Name(), "the flag may come before the command")
}
