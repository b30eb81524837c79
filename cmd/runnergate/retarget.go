package main

import (
	"bytes"
	"io"
	"regexp"

	"github.com/spf13/cobra"

	"runnergate.io/runnergate/internal/phrase"
)

var commandStart = regexp.MustCompile(`(?m)^ +(kubectl|runnergate|helm) `)

// forSameCluster adds the flags that chose the cluster to each command in what write prints.
// Pasted without them, the commands would act on the current context.
func forSameCluster(cmd *cobra.Command, out io.Writer, write func(io.Writer) error) error {
	flagsFor := func(program string) (flags string) {
		for _, name := range []string{"kubeconfig", "context"} {
			if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed {
				if program == "helm" && name == "context" {
					name = "kube-context"
				}
				flags += "--" + name + "=" + phrase.Exact(flag.Value.String()) + " "
			}
		}
		return flags
	}
	if flagsFor("kubectl") == "" {
		return write(out)
	}
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	_, err := io.WriteString(out, commandStart.ReplaceAllStringFunc(text.String(), func(start string) string {
		return start + flagsFor(commandStart.FindStringSubmatch(start)[1])
	}))
	return err
}
