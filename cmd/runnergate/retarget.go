package main

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"runnergate.io/runnergate/internal/phrase"
)

// commandStart matches a line as far as its first command, which starts the line or follows a colon, run or See.
var commandStart = regexp.MustCompile(`(?m)^(?: *|.*?(?:: |\b[Rr]un |\bSee ))(?:` +
	`(kubectl|helm) (?:-|[a-z]+ )|(runnergate) (?:scan|doctor|adopt)\b)`)

// helmFlags are helm's names for kubectl's. It has none for --cluster and --user, and refuses the command with them.
var helmFlags = map[string]string{"context": "kube-context", "server": "kube-apiserver"}

// forSameCluster adds the flags that chose the cluster to each command in a text.
// Pasted without them, the commands would act on the current context.
func forSameCluster(cmd *cobra.Command, text string) string {
	if clusterFlags(cmd, "kubectl") == "" {
		return text
	}
	return commandStart.ReplaceAllStringFunc(text, func(start string) string {
		at := commandStart.FindStringSubmatchIndex(start)
		from, to := max(at[2], at[4]), max(at[3], at[5])
		return start[:to] + clusterFlags(cmd, start[from:to]) + start[to:]
	})
}

func clusterFlags(cmd *cobra.Command, program string) string {
	var flags strings.Builder
	for _, name := range []string{"kubeconfig", "context", "cluster", "server", "user"} {
		value, _ := cmd.Flags().GetString(name) // check's own --cluster is no string, and names no cluster
		if value == "" {
			continue
		}
		if path, err := filepath.Abs(value); name == "kubeconfig" && err == nil {
			value = path // the command may be pasted in another directory
		}
		if program == "helm" {
			name = cmp.Or(helmFlags[name], name)
		}
		flags.WriteString(" --" + name + "=" + phrase.Exact(value))
	}
	return flags.String()
}
