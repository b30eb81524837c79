package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"runnergate.io/runnergate/internal/rule"
)

// Report is the outcome of check or scan. Its JSON form is public interface.
type Report struct {
	Runners  []Runner  `json:"runners"`
	Findings []Finding `json:"findings"`

	// Incomplete is set if some input could not be read, or a forge gave no answer.
	Incomplete bool `json:"-"`
	// Notes say what was not checked, a line each.
	Notes []string `json:"-"`
}

// Runner is an object that was recognised as one.
type Runner struct {
	Kind           string `json:"kind"`
	Namespace      string `json:"namespace"`
	Name           string `json:"name"`
	Flavor         string `json:"flavor"`
	Scope          string `json:"scope"`
	TokenContainer string `json:"tokenContainer"`
	TokenEnv       string `json:"tokenEnv"`
	// Ready is given by scan, for kinds that have a desired count.
	Ready *bool `json:"ready,omitempty"`

	replicas string
	rules    []string
}

// Finding is a rule's finding with its place in the input.
type Finding struct {
	Rule      string      `json:"rule"`
	Action    rule.Action `json:"action"`
	Kind      string      `json:"kind"`
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	Field     string      `json:"field"`
	Message   string      `json:"message"`
	Remedy    string      `json:"remedy"`
	File      string      `json:"file"`
	Line      int         `json:"line"`

	source rule.Finding
}

// Source is where an object was read from.
type Source interface {
	File() string
	Line(field string) int
}

// New returns an empty report.
func New() *Report { return &Report{Runners: []Runner{}, Findings: []Finding{}} }

// Add records an object and its findings. The source is nil for a live object.
func (r *Report) Add(s *rule.Subject, findings []rule.Finding, source Source) {
	about := s.Reference()
	for _, f := range findings {
		entry := Finding{
			Rule: f.Rule, Action: f.Action, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name,
			Field: f.Field, Message: f.Message, Remedy: f.Remedy, source: f,
		}
		if source != nil {
			entry.File, entry.Line = source.File(), source.Line(f.Field)
		}
		r.Findings = append(r.Findings, entry)
	}
	r.Incomplete = r.Incomplete || s.Answer.Unknown()
	if s.IsRunner() {
		r.Runners = append(r.Runners, runnerOf(s, findings))
	}
}

func runnerOf(s *rule.Subject, findings []rule.Finding) Runner {
	about := s.Reference()
	r := Runner{Kind: about.Kind, Namespace: about.Namespace, Name: about.Name, Flavor: string(s.Flavor), Scope: s.Binding.Scope.String()}
	if slot := s.Registration.Slot; slot.Found() {
		r.TokenContainer, r.TokenEnv = slot.Name, slot.Env
	}
	if s.Live != nil {
		if readiness := s.Readiness(s.Live.Status); readiness != nil {
			r.Ready, r.replicas = &readiness.Ready, fmt.Sprintf("%d/%d", readiness.Have, readiness.Want)
		}
	}
	for _, f := range findings {
		r.rules = append(r.rules, f.Rule)
	}
	r.rules = slices.Compact(r.rules)
	return r
}

// The exit codes, the same in every format.
const (
	ExitClean      = 0
	ExitFindings   = 1
	ExitIncomplete = 2
)

// ExitCode tells "wrong" from "could not check". Advice and mutations are clean.
func (r *Report) ExitCode() int {
	switch {
	case r.Incomplete:
		return ExitIncomplete
	case slices.ContainsFunc(r.Findings, Finding.fails):
		return ExitFindings
	}
	return ExitClean
}

func (f Finding) fails() bool { return f.Action == rule.Deny || f.Action == rule.Report }

// WriteJSON writes the report as one JSON object.
func (r *Report) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
