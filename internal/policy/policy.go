// Package policy is the pipeline that every caller runs. It resolves an object's
// scope, gathers the facts that the rules declare, judges, and applies the overrides and exceptions.
package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// Policy judges objects.
type Policy struct {
	Config *config.Config // nil if there is none
	Sources
	// OutOfReach names the forges that cannot be asked from here. The rules that need their answers are skipped.
	OutOfReach []string
	// FromFiles is set for objects that have an Input, and in which a ${...} is still to be filled in.
	FromFiles bool
}

// Evaluation is an object with the result of each rule.
type Evaluation struct {
	Subject *facts.Subject
	Results []rule.Result
}

// Findings returns the findings of all the results.
func (e Evaluation) Findings() (all []rule.Finding) {
	for i := range e.Results {
		all = append(all, e.Results[i].Findings...)
	}
	return all
}

// Has reports whether any finding has the action.
func (e Evaluation) Has(action rule.Action) bool {
	return e.hasFinding(func(f *rule.Finding) bool { return f.Action == action })
}

func (e Evaluation) hasFinding(test func(*rule.Finding) bool) bool {
	for i := range e.Results {
		for j := range e.Results[i].Findings {
			if test(&e.Results[i].Findings[j]) {
				return true
			}
		}
	}
	return false
}

// CheckOverrides refuses an override of a rule that does not exist.
func CheckOverrides(cfg *config.Config) error {
	var problems []error
	for _, id := range slices.Sorted(maps.Keys(cfg.Rules)) {
		if _, err := rule.Find(id); err != nil {
			problems = append(problems, fmt.Errorf("rules[%q]: %w", id, err))
		}
	}
	return errors.Join(problems...)
}

var noConfig = &config.Config{}

// Resolve works out an object's scope and forge, with no I/O. The workload is nil for a volume.
func (p *Policy) Resolve(w *runner.Workload) *facts.Subject {
	s := &facts.Subject{Workload: w, Now: time.Now(), Config: cmp.Or(p.Config, noConfig), Absent: p.absent()}
	if w != nil {
		if s.Binding = facts.Bind(w, s.Config.Directory); p.FromFiles {
			s.MarkPlaceholders()
		}
		rule.ReadExceptions(s, p.FromFiles)
		if len(p.OutOfReach) > 0 && slices.ContainsFunc(s.PossibleForges(), p.isOutOfReach) {
			s.Absent |= facts.Forge | facts.Versions | facts.FromRecords
		}
	}
	return s
}

func (p *Policy) isOutOfReach(f *scope.KnownForge) bool { return slices.Contains(p.OutOfReach, f.Name) }

// Wanted returns the facts that the rules which are switched on read, so that a caller lists no others.
func (p *Policy) Wanted() facts.Kinds { return wanted(cmp.Or(p.Config, noConfig), rule.All, 0) }

func wanted(cfg *config.Config, rules []*rule.Rule, absent facts.Kinds) (kinds facts.Kinds) {
	for _, r := range rules {
		if r.Missing(absent) == 0 && cfg.Rules[r.ID] != config.Off {
			kinds |= r.Facts()
		}
	}
	return kinds &^ absent
}

// Evaluate gathers what the rules read, and judges the subject by them.
func (p *Policy) Evaluate(ctx context.Context, s *facts.Subject, rules []*rule.Rule) Evaluation {
	p.gather(ctx, s, wanted(s.Config, withoutExcepted(rules, s), s.Absent))
	return p.judgeWithOwners(ctx, s, rules)
}

// judge applies the rules, with their overrides and exceptions, to the facts that have been gathered.
func judge(s *facts.Subject, rules []*rule.Rule) Evaluation {
	e := Evaluation{Subject: s, Results: make([]rule.Result, len(rules))}
	for i, r := range rules {
		override := s.Config.Rules[r.ID]
		switch exception := r.ExceptionIn(s); {
		case override == config.Off:
			e.Results[i] = rule.Result{Rule: r, Outcome: rule.Skipped, Reason: "the configuration switches it off"}
		case exception != nil:
			e.Results[i] = r.JudgeExcepted(s, exception)
		default:
			e.Results[i] = r.Judge(s)
		}
		if override == config.Warn {
			warnInstead(e.Results[i], rule.Deny, rule.Mutate, rule.Report, rule.Warn)
		}
	}
	return e
}

// WarnInsteadOfDeny turns the denials into warnings, whose messages end with the reason.
func (e Evaluation) WarnInsteadOfDeny(reason string) {
	for _, result := range e.Results {
		for i := range result.Findings {
			if f := &result.Findings[i]; f.Action == rule.Deny {
				f.Message += reason
			}
		}
		warnInstead(result, rule.Deny)
	}
}

// warnInstead turns a result's findings with those actions into warnings, which change and repair nothing.
func warnInstead(result rule.Result, actions ...rule.Action) {
	for i := range result.Findings {
		if f := &result.Findings[i]; slices.Contains(actions, f.Action) {
			f.Action, f.Patch, f.Replace, f.Deregister = rule.Warn, nil, nil, nil
		}
	}
}
