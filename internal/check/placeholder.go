package check

import (
	"maps"
	"slices"

	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/source/files"
)

// withoutUnfilled drops the findings about annotations whose values are only
// filled in on the way to the cluster, and returns a note for each of those.
func withoutUnfilled(o *files.Object, findings []rule.Finding) (kept []rule.Finding, notes []string) {
	for _, key := range slices.Sorted(maps.Keys(o.Annotations)) {
		if !rule.IsPodAnnotation(key) || !files.HoldsPlaceholder(o.Annotations[key]) {
			continue
		}
		findings = slices.DeleteFunc(findings, func(f rule.Finding) bool {
			// token-slot-unknown points at the scope, but holds for any value of it.
			return f.Field == o.AnnotationField(key) && f.Rule != rule.TokenSlotUnknown.ID
		})
		notes = append(notes, "Not checked, as it holds a ${...} placeholder: "+key+" of "+
			report.Name(o.Reference())+" in "+report.Line(o.File())+".")
	}
	return findings, notes
}
