package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/rule"
)

// Style is how text is formatted.
type Style struct {
	Colour bool
	Table  bool // start with a table of the runners
}

// Select Graphic Rendition codes.
const (
	bold   = "1"
	red    = "1;31"
	yellow = "1;33"
	cyan   = "1;36"
)

var actionColours = map[rule.Action]string{rule.Deny: red, rule.Report: red, rule.Warn: yellow, rule.Mutate: cyan}

func (s Style) paint(code, text string) string {
	if !s.Colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// WriteText writes the report for a person.
func (r *Report) WriteText(w io.Writer, style Style) error {
	out := bufio.NewWriter(w) // keeps the first error for Flush
	if style.Table && len(r.Runners) > 0 {
		r.writeTable(out)
	}
	if len(r.described) > 0 {
		fmt.Fprint(out, strings.Join(r.described, "\n"), "\n\n")
	}
	for _, f := range r.Findings {
		if f.File != "" {
			fmt.Fprint(out, style.paint(bold, phrase.Line(f.File)+":"+strconv.Itoa(f.Line)+":"), " ")
		}
		action := style.paint(actionColours[f.Action], string(f.Action))
		fmt.Fprintf(out, "%s [%s] %s\n%s\n\n", action, f.Rule, Name(f.source.Object), body(f.source))
	}
	r.writeExceptions(out, style)
	fmt.Fprintln(out, r.summary())
	return out.Flush()
}

// describe says what check saw of a runner.
func describe(s *facts.Subject, source Source) string {
	scope := "no known scope"
	if known := s.Binding.Scope.String(); known != "" {
		scope = "scope " + known
	}
	return phrase.Line(Name(s.Reference()) + " (" + source.From() + "): " + string(s.Flavor) + ", " + scope + "; " +
		s.TokenSummary() + ".")
}

func (r *Report) writeTable(out *bufio.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	// The forge's column is left out where no forge was asked.
	hasStatus := slices.ContainsFunc(r.Runners, func(r Runner) bool { return r.ForgeStatus != "" })
	row := func(cells ...string) {
		if !hasStatus {
			cells = slices.Delete(cells, 5, 6)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("NAMESPACE", "KIND", "NAME", "SCOPE", "READY", "FORGE", "FINDINGS")
	for _, each := range r.Runners {
		where := cmp.Or(each.Scope, "<unknown>")
		if each.ScopeSource != "" && (hasStatus || each.ScopeSource == "forge") {
			where += " (" + each.ScopeSource + ")"
		}
		row(phrase.Line(each.Namespace), each.Kind, phrase.Line(each.Name), where, each.readiness(),
			cmp.Or(each.ForgeStatus, "-"), each.findings())
	}
	fmt.Fprintln(table)
	_ = table.Flush() // out keeps the error
}

func (r Runner) findings() string {
	if len(r.rules) == 0 && r.unchecked != "" {
		return "<unknown>"
	}
	return cmp.Or(strings.Join(r.rules, ","), "<none>")
}

func (r Runner) readiness() string {
	switch {
	case r.Ready == nil:
		return "-"
	case *r.Ready:
		return "yes (" + r.replicas + ")"
	}
	return "no (" + r.replicas + ")"
}

func (r *Report) summary() string {
	counts := map[rule.Action]int{}
	for _, f := range r.Findings {
		counts[f.Action]++
	}
	var parts []string
	for _, action := range []rule.Action{rule.Deny, rule.Report, rule.Mutate, rule.Warn} {
		if counts[action] > 0 {
			parts = append(parts, strconv.Itoa(counts[action])+" "+string(action))
		}
	}
	summary := phrase.Count(len(r.Runners), "runner") + ", " + phrase.Count(len(r.Findings), "finding")
	if len(parts) > 0 {
		summary += " (" + strings.Join(parts, ", ") + ")"
	}
	if len(r.Exceptions) > 0 {
		summary += ", " + phrase.Count(len(r.Exceptions), "exception")
	}
	if r.live && len(r.Runners) > 0 {
		return summary + ". " + r.health()
	}
	return summary + "."
}
