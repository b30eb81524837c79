package report

import (
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"runnergate.io/runnergate/internal/rule"
)

// The parts of SARIF 2.1.0 that code-scanning services read.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID    string    `json:"id"`
		Short sarifText `json:"shortDescription"`
		Full  sarifText `json:"fullDescription"`
		Help  sarifText `json:"help"`
	}
	sarifInvocation struct {
		Successful bool        `json:"executionSuccessful"`
		Notes      []sarifNote `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNote struct {
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		RuleIndex int             `json:"ruleIndex"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// WriteSARIF writes the report for a code-scanning service.
func (r *Report) WriteSARIF(w io.Writer, version string) error {
	run := sarifRun{Results: []sarifResult{}, Invocations: []sarifInvocation{{Successful: !r.Incomplete}}}
	run.Tool.Driver = sarifDriver{Name: "runnergate", Version: version}
	for _, each := range rule.All {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{each.ID, sarifText{each.Summary}, sarifText{each.Why}, sarifText{each.Fix}})
	}
	for _, note := range r.Notes {
		run.Invocations[0].Notes = append(run.Invocations[0].Notes, sarifNote{sarifText{note}})
	}
	ids := rule.IDs()
	workingDir, _ := os.Getwd() // without it, absolute paths stay so
	for _, f := range r.Findings {
		result := sarifResult{RuleID: f.Rule, RuleIndex: slices.Index(ids, f.Rule), Level: "warning", Locations: make([]sarifLocation, 1)}
		if f.fails() {
			result.Level = "error"
		}
		result.Message.Text = Name(f.source.Object) + ": " + Line(f.Message) + ".\n" + f.Remedy
		result.Locations[0].Physical.Artifact.URI = uriOf(f.File, workingDir)
		result.Locations[0].Physical.Region.StartLine = f.Line
		run.Results = append(run.Results, result)
	}
	return writeJSON(w, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}})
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
