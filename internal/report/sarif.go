package report

import (
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/rule"
)

// WriteSARIF writes the report for a code-scanning service.
func (r *Report) WriteSARIF(w io.Writer, version string) error {
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(
		sarif.NewToolComponent().WithName("runnergate").WithVersion(version)))
	for _, each := range rule.All {
		run.AddRule(each.ID).WithDescription(each.Summary).
			WithFullDescription(sarif.NewMultiformatMessageString().WithText(oneLine(each.Why))).
			WithHelp(sarif.NewMultiformatMessageString().WithText(oneLine(each.Fix)))
	}
	invocation := sarif.NewInvocation().WithExecutionSuccessful(!r.Incomplete)
	for _, note := range r.Notes {
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithMessage(sarif.NewTextMessage(note)))
	}
	run.AddInvocation(invocation)
	ids := rule.IDs()
	workingDir, _ := os.Getwd() // without it, absolute paths stay absolute
	for _, f := range r.Findings {
		level := sarif.LevelWarning
		if f.fails() {
			level = sarif.LevelError
		}
		place := sarif.NewPhysicalLocation().WithRegion(sarif.NewRegion().WithStartLine(f.Line)).
			WithArtifactLocation(sarif.NewSimpleArtifactLocation(uriOf(f.File, workingDir)))
		text := Name(f.source.Object) + ": " + phrase.Line(f.Message) + ".\n" + f.Remedy
		run.Results = append(run.Results, sarif.NewRuleResult(f.Rule).WithRuleIndex(slices.Index(ids, f.Rule)).
			WithLevel(level).WithMessage(sarif.NewTextMessage(text)).AddLocation(sarif.NewLocationWithPhysicalLocation(place)))
	}
	return writeJSON(w, sarif.NewReport().AddRun(run))
}

// uriOf is relative where it can be, since services match it against the checkout.
func uriOf(file, workingDir string) string {
	if relative, err := filepath.Rel(workingDir, file); err == nil && filepath.IsLocal(relative) {
		file = relative
	}
	uri := url.URL{Path: filepath.ToSlash(file)}
	if filepath.IsAbs(file) {
		uri.Scheme = "file"
	}
	return uri.String()
}
