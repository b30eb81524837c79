package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
)

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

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
				// It may be pasted from a denial, from a warning, or from an Event's reason, such as ScopeMissing.
				id := strings.ToLower(wordStart.ReplaceAllString(strings.Trim(args[0], "[]: "), "$1-$2"))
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
