package adopt

import (
	"context"
	"errors"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/source/records"
)

// judge finds what enforcement would refuse: of each workload as it is now, and with its patch.
func (a *Adopter) judge(ctx context.Context, plan *Plan) error {
	p := policy.Policy{Config: plan.config, Sources: policy.Sources{Forges: a.forges}, OutOfReach: a.Setup.OutOfReach}
	var subjects []*facts.Subject
	for _, w := range plan.workloads {
		subjects = append(subjects, p.Resolve(w.Workload), p.Resolve(w.patched()))
	}
	for _, s := range subjects {
		s.Exists = true
	}
	evaluations, err := p.Inspect(ctx, subjects, nil)
	if err != nil {
		return err
	}
	for i, w := range plan.workloads {
		plan.judge(w, evaluations[2*i], evaluations[2*i+1])
	}
	return nil
}

func (p *Plan) judge(w *workload, now, patched policy.Evaluation) {
	name := report.Name(w.Reference())
	refusals := denials(patched.Results)
	if len(refusals) > 0 && len(w.patch.annotations) > 0 {
		w.patch = patch{}
		w.notes = append(w.notes, "It has no patch, as it would be refused with one.")
	} else if len(refusals) == 0 && now.Has(rule.Deny) {
		p.blockers = append(p.blockers, name+" would be refused as it is now.\nApply its patch first.")
	}
	// Only the scan has seen the volumes.
	refusals = append(refusals, denials(slices.DeleteFunc(slices.Clone(w.scanned.Results), func(r rule.Result) bool {
		return r.Rule.Needs&facts.Volumes == 0
	}))...)
	for _, f := range refusals {
		p.blockers = append(p.blockers, phrase.Lines(name+" ["+f.Rule+"]: "+f.Message, f.Remedy))
	}
	if missing, reason := patched.Subject.Unknown(facts.Forge); missing != 0 {
		p.unchecked = append(p.unchecked, name+" could not be checked: "+reason+".")
	}
	// The search covers every scope, so few credentials may read them all. tryCredentials names the missing rights.
	err := w.WhyUnknown(facts.Records | facts.Elsewhere)
	if !w.placed() && forge.CauseOf(err) != "" && !errors.Is(err, records.ErrSkipped) {
		p.unchecked = append(p.unchecked, name+" could not be looked for on the forge: "+phrase.Line(err.Error())+".")
	}
	if w.IsRunner() && w.files.err != nil {
		w.patch = patch{}
		p.unchecked = append(p.unchecked, name+" has no patch: "+phrase.Line(w.files.err.Error())+".")
	}
	w.noteFindings()
}

func (w *workload) noteFindings() {
	for _, f := range w.scanned.Findings() {
		if f.Action == rule.Report {
			w.notes = append(w.notes, "It is broken now ["+f.Rule+"]: "+f.Message+". See runnergate scan.")
		} else if rule.Named(f.Rule).AtAdoption && !w.patch.gradual {
			w.notes = append(w.notes, report.Brief(f))
		}
	}
}

func denials(results []rule.Result) []rule.Finding {
	all := policy.Evaluation{Results: results}.Findings()
	return slices.DeleteFunc(all, func(f rule.Finding) bool { return f.Action != rule.Deny })
}

// tryCredentials asks for the token of every scope that a runner will be given one for.
func (a *Adopter) tryCredentials(ctx context.Context, plan *Plan) error {
	for _, f := range a.Setup.Config.Forges {
		if slices.Contains(a.Setup.OutOfReach, f.Name) {
			continue
		}
		var scopes []string
		var placed, lost bool
		for _, w := range plan.runners() {
			if w.target.Forge == f.Name && w.patched().Registration.Slot.Found() && !w.ScopeMissing() {
				scopes = with(scopes, w.target.Scope.String())
			}
			placed = placed || w.target.Forge == f.Name
			lost = lost || w.CanLearn() && len(w.PodsWhere((*facts.Pod).Running)) > 0 && w.PossibleForges().Named(f.Name) != nil
		}
		f.Grants = []config.Grant{{Scopes: scopes}}
		set, err := a.Setup.Connect([]config.Forge{f})
		if err != nil {
			return err
		}
		checks := set.Diagnose(ctx, f.Name)
		plan.addChecks(f.Name, checks, true)
		// Missing rights may be why a runner was not found. That blocks only if no runner was.
		if lost && !slices.ContainsFunc(checks, func(c forge.Check) bool { return c.Name == "credential" && !c.OK }) {
			plan.addChecks(f.Name, slices.DeleteFunc(a.forges.Diagnose(ctx, f.Name), func(c forge.Check) bool {
				return c.Unknown || !strings.HasPrefix(c.Name, "grant ")
			}), !placed)
		}
	}
	return nil
}

func (p *Plan) addChecks(forgeName string, checks []forge.Check, blocking bool) {
	for _, c := range checks {
		switch text := phrase.Lines("Forge "+forgeName+": "+c.Detail+".", c.Fix); {
		case c.OK:
		case c.Advice, !blocking:
			p.notes = append(p.notes, text)
		case c.Unknown:
			p.unchecked = append(p.unchecked, text)
		default:
			p.blockers = append(p.blockers, text)
		}
	}
}
