package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
)

func newExplainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain [RULE]",
		Short: "Say why a rule exists, what fails it and how to fix that",
		Example: `  runnergate explain                  # list the rules
  runnergate explain scope-missing`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: rule.IDs(),
		RunE: func(cmd *cobra.Command, args []string) error {
			text := report.RuleList()
			if len(args) == 1 {
				id := strings.ToLower(strings.Trim(args[0], "[]: ")) // as pasted from a denial or a warning
				r, err := rule.Find(id)
				if err != nil {
					return fmt.Errorf("%q: %w", args[0], err)
				}
				text = report.Explanation(r)
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), text)
			return err
		},
	}
}
