package scan

import (
	"strings"

	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
)

// Report lays the result out for a person, with notes on what the scan did not cover.
func (r *Result) Report(selection Selection, configured bool) *report.Report {
	out := report.New()
	for i, s := range r.Subjects {
		out.Add(s, r.Findings[i], nil)
	}
	if len(r.Unseen) > 0 {
		out.Notes = append(out.Notes, "Could not see: "+strings.Join(r.Unseen, ", ")+".")
	}
	switch {
	case len(out.Runners) == 0 && !selection.All:
		out.Notes = append(out.Notes, "No runners in namespace "+report.Line(strings.Join(selection.Namespaces, ", "))+". Use -A to scan all of them.")
	case !configured:
		out.NoteAbsent(rule.Config)
	}
	return out
}
