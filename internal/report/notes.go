package report

import (
	"strings"

	"runnergate.io/runnergate/internal/rule"
)

// Fail notes something that could not be checked, and so makes the exit code 2.
func (r *Report) Fail(problem string) {
	r.Incomplete, r.Notes = true, append(r.Notes, "error: "+Line(problem))
}

// NoteAbsent says which rules were not applied, and what would apply them.
func (r *Report) NoteAbsent(absent rule.Facts) {
	var config, volumes []string
	for _, each := range rule.All {
		switch {
		case each.Action == rule.Report:
		case each.Needs&absent&rule.Config != 0:
			config = append(config, each.ID)
		case each.Needs&absent&rule.Volumes != 0:
			volumes = append(volumes, each.ID)
		}
	}
	if len(config) > 0 {
		r.Notes = append(r.Notes, "Not applied without --config: "+strings.Join(config, ", ")+".")
	}
	if len(volumes) > 0 {
		r.Notes = append(r.Notes, "Not applied without --cluster: "+strings.Join(volumes, ", ")+".")
	}
}
