package policy

import (
	"context"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
)

// Stage is the phase of admission that a request comes from.
type Stage string

// The stages.
const (
	Mutating   Stage = "mutate"
	Validating Stage = "validate"
)

const (
	holdTime = 5 * time.Second
	holdStep = 250 * time.Millisecond
)

// Request is an object that is about to be written.
type Request struct {
	*runner.Workload
	Stage  Stage
	Mode   config.Mode
	DryRun bool
	// Change is nil on a create. It is only called when a denial hangs on it.
	Change func() (runner.Change, error)
}

// Verdict is what to do with a request. In audit mode it is what would have been done.
type Verdict struct {
	Subject  *rule.Subject
	Findings []rule.Finding
}

// Has reports whether any finding has the action.
func (v Verdict) Has(action rule.Action) bool {
	return slices.ContainsFunc(v.Findings, func(f rule.Finding) bool { return f.Action == action })
}

var (
	strategyRules = []*rule.Rule{rule.RecreateStrategy, rule.ShortGracePeriod}
	// tokenRules give a pod its token, or say why it gets none.
	tokenRules = []*rule.Rule{
		rule.InvalidAnnotation, rule.ForgeUnknown, rule.ScopeMismatch, rule.ScopeNotGranted, rule.TokenSlotUnknown, rule.RegistrationToken,
	}
)

// Admit judges a request.
func (p *Policy) Admit(ctx context.Context, r Request) Verdict {
	rules := r.rules()
	if len(rules) == 0 {
		return Verdict{}
	}
	s := p.Subject(r.Workload)
	s.Exists = r.Change != nil
	v := Verdict{Subject: s, Findings: p.run(ctx, s, rules)}
	if v.Has(rule.Deny) && s.WorthHolding() && r.Mode == config.Enforce && !r.DryRun {
		v.Findings = p.hold(ctx, s, rules)
	}
	if v.Has(rule.Deny) {
		r.spare(v.Findings)
	}
	v.Findings = dropIdleAdvice(r.forStage(v))
	return v
}

// rules picks the rules so that each finding is told once. A pod costs one call: the
// mutator judges those that ask for a token, and the validator any other bare pod.
// Of a workload, the mutator only sets the strategy, and the validator tells the rest.
func (r Request) rules() []*rule.Rule {
	isPod := r.Kind == runner.KindPod
	switch {
	case r.Change != nil && (isPod || r.IsClaim()):
		return nil
	case r.IsChild():
		if r.Stage == Mutating && isPod && !r.Flavor.IsARC() {
			return tokenRules
		}
		return nil
	case r.Stage == Validating, isPod:
		return rule.All
	case r.Kind == runner.KindDeployment && r.Mode == config.Enforce && r.Metadata.Deleted.IsZero():
		return strategyRules
	}
	return nil
}

// hold gives a provisioner a moment to delete the volumes that are in a claim's way.
func (p *Policy) hold(ctx context.Context, s *rule.Subject, rules []*rule.Rule) []rule.Finding {
	for end := time.Now().Add(holdTime); s.WorthHolding() && time.Now().Before(end) && ctx.Err() == nil; {
		time.Sleep(holdStep)
		if p.gatherVolumes(ctx, s) != nil {
			break
		}
	}
	return p.run(ctx, s, rules)
}

// spare turns into warnings the denials that would block a way out or a controller.
func (r Request) spare(findings []rule.Finding) {
	change := r.harm()
	for i, f := range findings {
		// Only new pods make new claims.
		harmless := !change.Grows && (!change.Rewrites || f.Rule == rule.ClaimReuse.ID)
		if f.Action == rule.Deny && harmless {
			findings[i] = onlyWarn(f)
		}
	}
}

// harm returns the part of the change that can be held against the request.
func (r Request) harm() runner.Change {
	switch {
	case r.IsChild():
		return runner.Change{}
	case r.Change == nil:
		return runner.Change{Rewrites: true, Grows: true}
	case !r.Metadata.Deleted.IsZero(), r.Capacity() == 0:
		return runner.Change{}
	}
	change, err := r.Change()
	if err != nil {
		return runner.Change{}
	}
	return change
}

func (r Request) forStage(v Verdict) []rule.Finding {
	switch {
	case r.Stage == Validating && r.Mode == config.Enforce:
		for i, f := range v.Findings {
			if f.Action == rule.Mutate { // too late to patch
				v.Findings[i] = onlyWarn(f)
			}
		}
	case r.Mode == config.Audit:
	case v.Has(rule.Deny):
		return slices.DeleteFunc(v.Findings, func(f rule.Finding) bool { return f.Action == rule.Mutate })
	case r.Kind == runner.KindDeployment:
		// The validator tells the rest, but cannot see that the strategy was switched.
		return slices.DeleteFunc(v.Findings, func(f rule.Finding) bool {
			return f.Action != rule.Mutate && f.Rule != rule.ShortGracePeriod.ID
		})
	}
	return v.Findings
}

// GivesToken reports whether the verdict lets a pod refer to a key. That includes
// a pod that has the reference already, as a restored or copied one does.
func (p *Policy) GivesToken(v Verdict) bool {
	s := v.Subject
	return s != nil && s.Kind == runner.KindPod && s.WantsToken() && !v.Has(rule.Deny) && !s.TokensOff
}

// WithoutKey revises the verdict on a pod whose key could not be written.
func (p *Policy) WithoutKey(v Verdict, cause error) Verdict {
	v.Subject.KeyError = cause
	v.Findings = slices.DeleteFunc(v.Findings, func(f rule.Finding) bool { return f.Action == rule.Mutate })
	v.Findings = append(v.Findings, rule.RegistrationToken.Check(v.Subject)...)
	if p.Override(rule.TokenUnavailable) != config.Off {
		v.Findings = append(v.Findings, rule.NoTokenYet(v.Subject))
	}
	return v
}
