package report

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/rule"
)

const textWidth = 96

// RuleList is a line for each rule.
func RuleList() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "RULE\tACTION\tSUMMARY")
	for _, r := range rule.All {
		fmt.Fprintf(table, "%s\t%s\t%s\n", r.ID, r.Action, r.Summary)
	}
	_ = table.Flush() // a Builder cannot fail
	return text.String()
}

// Explanation is one rule's entry of the reference, for a terminal.
func Explanation(r *rule.Rule) string {
	return fmt.Sprintf("%s (%s)\n%s\n\nWhy\n%s\n\n%s\n  %s\n\nFix\n%s\n", r.ID, r.Action, wrap(r.Summary), wrap(r.Why),
		exampleTitle(r), strings.ReplaceAll(r.Example, "\n", "\n  "), wrap(r.Fix))
}

func exampleTitle(r *rule.Rule) string {
	if (r.Needs|r.Uses)&facts.Status != 0 {
		return "What you see"
	}
	return "Example"
}

func oneLine(paragraph string) string { return strings.ReplaceAll(paragraph, "\n", " ") }

func wrap(paragraph string) string {
	lines := []string{" "}
	for word := range strings.FieldsSeq(paragraph) {
		if len(lines[len(lines)-1])+len(word) >= textWidth {
			lines = append(lines, " ")
		}
		lines[len(lines)-1] += " " + word
	}
	return strings.Join(lines, "\n")
}

const referenceIntro = `# Rules

<!-- Written by "make docs" from internal/rule. Change the rules, not this page. -->

` + "`runnergate explain RULE`" + ` prints the same text. To relax a rule, see [configuration](configuration.md#rules).

| Action | At admission | In ` + "`check` and `scan`" + ` |
|---|---|---|
| deny | refused with 403, unless the request is [a way out](admission.md#what-is-never-refused) | exit 1 |
| mutate | patched | exit 0, with the change to make in Git |
| warn | admitted with a warning | exit 0 |
| report | not judged: found in a live cluster only | exit 1 |

| Rule | Action | Summary |
|---|---|---|
`

// Reference is the rule reference, in Markdown.
func Reference() string {
	var index, entries strings.Builder
	prose := strings.NewReplacer("*", `\*`)
	for _, r := range rule.All {
		language := "yaml"
		if exampleTitle(r) != "Example" {
			language = "text"
		}
		fmt.Fprintf(&index, "| [`%[1]s`](#%[1]s) | %s | %s |\n", r.ID, r.Action, r.Summary)
		fmt.Fprintf(&entries, "\n## %s\n\n%s\n\n%s\n\n%s:\n\n```%s\n%s\n```\n\n**Fix.** %s\n",
			r.ID, r.Summary, prose.Replace(r.Why), exampleTitle(r), language, r.Example, prose.Replace(r.Fix))
	}
	return referenceIntro + index.String() + entries.String()
}
