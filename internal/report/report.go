package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
)

// Report is the outcome of check or scan. Its JSON form is public interface.
type Report struct {
	Runners  []Runner  `json:"runners"`
	Findings []Finding `json:"findings"`
	// Exceptions is left out of the JSON if there are none.
	Exceptions []Exception `json:"exceptions,omitempty"`

	// Incomplete is set if something could not be read from the input, the cluster or a forge.
	Incomplete bool `json:"-"`
	// Notes say what was not checked, a line each.
	Notes []string `json:"-"`

	live      bool     // it is of a cluster, and not of files
	described []string // a line for each runner that was read from a file
	skipped   map[*rule.Rule]facts.Kinds
}

// Runner is an object that was recognised as one.
type Runner struct {
	Kind           string `json:"kind"`
	Namespace      string `json:"namespace"`
	Name           string `json:"name"`
	Flavor         string `json:"flavor"`
	Scope          string `json:"scope"`
	ScopeSource    string `json:"scopeSource"`
	ForgeStatus    string `json:"forgeStatus"`
	TokenContainer string `json:"tokenContainer"`
	TokenEnv       string `json:"tokenEnv"`
	// Ready is given by scan, for kinds that have a desired count.
	Ready *bool `json:"ready,omitempty"`

	replicas  string
	rules     []string
	broken    bool   // it has a finding that makes the exit code 1
	unchecked string // why a rule about its health could not be judged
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
	// From names the file, kustomization, chart or release that the object came from.
	From() string
	// Position returns where a field is written.
	Position(field string) (file string, line int)
}

// New returns an empty report.
func New() *Report {
	return &Report{Runners: []Runner{}, Findings: []Finding{}, skipped: map[*rule.Rule]facts.Kinds{}}
}

// Add records an object and its results. The source is nil for a live object.
func (r *Report) Add(e policy.Evaluation, source Source) {
	about := e.Subject.Reference()
	for _, f := range e.Findings() {
		entry := Finding{
			Rule: f.Rule, Action: f.Action, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name,
			Field: f.Field, Message: f.Message, Remedy: f.Remedy, source: f,
		}
		if source != nil {
			entry.File, entry.Line = source.Position(f.Field)
		}
		r.Findings = append(r.Findings, entry)
	}
	r.addExceptions(e.Subject, source)
	var unfilled string
	for _, result := range e.Results {
		switch {
		case result.Outcome == rule.Skipped:
			r.skipped[result.Rule] |= result.Missing
		case result.Outcome == rule.Unknown && result.Missing&facts.Values != 0:
			unfilled = result.Reason
		case result.Outcome == rule.Unknown && result.Missing&(facts.Forge|facts.Status) != 0:
			r.Incomplete = true
		case result.Outcome == rule.Unknown && source == nil && forge.CauseOf(e.Subject.WhyUnknown(result.Missing)) != "":
			r.Incomplete = true // a call to the forge failed; an ambiguous match does not count
		}
	}
	if unfilled != "" {
		r.Notes = append(r.Notes, "Not checked, as "+unfilled+" of "+Name(about)+" in "+phrase.Line(source.From())+".")
	}
	if e.Subject.IsRunner() {
		r.Runners = append(r.Runners, runnerOf(e))
		if source != nil {
			r.described = append(r.described, describe(e.Subject, source))
		}
	}
}

func runnerOf(e policy.Evaluation) Runner {
	s, about := e.Subject, e.Subject.Reference()
	r := Runner{Kind: about.Kind, Namespace: about.Namespace, Name: about.Name, Flavor: string(s.Flavor)}
	r.Scope, r.ScopeSource, r.ForgeStatus = s.Binding.Scope.String(), s.Binding.ScopeSource(), string(s.ForgeStatus())
	if slot := s.Registration.Slot; slot.Found() {
		r.TokenContainer, r.TokenEnv = slot.Name, slot.Env
	}
	if s.Status != nil {
		if readiness := s.Readiness(s.Status); readiness != nil {
			r.Ready, r.replicas = &readiness.Ready, fmt.Sprintf("%d/%d", readiness.Have, readiness.Want)
		}
	}
	for _, result := range e.Results {
		if len(result.Findings) > 0 {
			r.rules = append(r.rules, result.Rule.ID)
		} else if result.Outcome == rule.Unknown {
			r.unchecked = cmp.Or(r.unchecked, result.Reason)
		}
	}
	r.broken = e.Has(rule.Deny) || e.Has(rule.Report)
	return r
}

// EditRemedies replaces the text of each remedy, for every format.
func (r *Report) EditRemedies(edit func(string) string) {
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Remedy = edit(f.Remedy)
		f.source.Remedy = f.Remedy
	}
}

// Fail notes something that could not be checked, and so makes the exit code 2.
func (r *Report) Fail(problem string) {
	r.Incomplete, r.Notes = true, append(r.Notes, "error: "+phrase.Line(problem))
}

// NoteSkipped names the rules that were skipped for lack of facts which a flag would supply.
func (r *Report) NoteSkipped(supplied facts.Kinds, flag string) {
	var ids []string
	for _, each := range rule.All {
		if r.skipped[each]&supplied != 0 {
			ids = append(ids, each.ID)
		}
	}
	if len(ids) > 0 {
		r.Notes = append(r.Notes, "Rules skipped without "+flag+": "+strings.Join(ids, ", ")+".")
	}
}

// The exit codes, the same in every format.
const (
	ExitClean      = 0
	ExitFindings   = 1
	ExitIncomplete = 2
)

// ExitCode distinguishes "wrong" from "could not check". Advice and mutations are clean.
func (r *Report) ExitCode() int {
	switch fails := slices.ContainsFunc(r.Findings, Finding.fails); {
	case fails && (r.live || !r.Incomplete): // a broken runner stays broken whatever else is unknown
		return ExitFindings
	case r.Incomplete:
		return ExitIncomplete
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
