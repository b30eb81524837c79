package policy

import (
	"context"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/inject"
	"runnergate.io/runnergate/internal/object"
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

// A request whose denials are all transient is judged again, at this interval, for this long.
const (
	retryInterval = 250 * time.Millisecond
	retryTime     = 5 * time.Second
)

// Request is an object that is about to be written.
type Request struct {
	*runner.Workload
	Stage  Stage
	Mode   config.Mode
	DryRun bool
	// Change is nil on a create. It is only called when a denial depends on it.
	Change func() (object.Change, error)
}

var (
	admissionRules  = rulesWhere(func(r *rule.Rule) bool { return r.Needs&facts.Status == 0 })
	podRules        = rulesWhere(func(r *rule.Rule) bool { return r.Stage == rule.PodCreation })
	deploymentRules = rulesWhere(func(r *rule.Rule) bool { return r.Stage == rule.DeploymentMutation })
)

// Admit judges a request. In audit mode, the findings say what would have been done.
func (p *Policy) Admit(ctx context.Context, r Request) Evaluation {
	rules := r.rules()
	if len(rules) == 0 {
		return Evaluation{}
	}
	s := p.Resolve(r.Workload)
	if s.Exists = r.Change != nil; r.IsChild() {
		s.Absent |= facts.Forge // its parent was checked, and writing its key asks the forge anyway
	}
	if p.ForgeCA != nil && inject.WantsPreflight(s) {
		s.PreflightCA = p.ForgeCA(s.Binding.Forge.Name)
	}
	e := r.except(p.Evaluate(ctx, s, rules))
	if r.Mode != config.Enforce || r.DryRun {
		return e
	}
	for end := time.Now().Add(retryTime); onlyTransient(e) && time.Now().Before(end) && ctx.Err() == nil; {
		time.Sleep(retryInterval)
		p.gather(ctx, s, facts.Volumes)
		e = r.except(p.judgeWithOwners(ctx, s, rules))
	}
	if r.Stage == Mutating && rule.NeedsKey(s) && !e.Has(rule.Deny) {
		if s.KeyError = p.Tokens.Ensure(ctx, s.Metadata.Namespace, s.Binding.Target()); s.KeyError != nil {
			e = r.except(p.judgeWithOwners(ctx, s, rules))
		}
	}
	return e
}

func onlyTransient(e Evaluation) bool {
	return e.Has(rule.Deny) && !e.hasFinding(func(f *rule.Finding) bool { return f.Action == rule.Deny && !f.Transient })
}

// rules picks the rules so that each finding is reported once. A pod costs one call: the
// mutating hook judges those that ask for a token, and the validating hook any other bare pod.
func (r Request) rules() []*rule.Rule {
	isPod := r.Kind == object.KindPod
	switch {
	case r.Change != nil && (isPod || r.IsClaim()):
	case r.IsChild():
		if r.Stage == Mutating && isPod && !r.Flavor.IsARC() {
			return podRules
		}
	case r.Stage == Validating, isPod:
		return admissionRules
	case r.Kind == object.KindDeployment && r.Mode == config.Enforce && r.Metadata.Deleted.IsZero():
		return deploymentRules
	}
	return nil
}

// except keeps the results from blocking a way out or a controller, and fits them to the stage.
func (r Request) except(e Evaluation) Evaluation {
	if e.Has(rule.Deny) {
		change := r.countedChange()
		for _, result := range e.Results {
			if result.Rule.Spares(change) {
				warnInstead(result, rule.Deny)
			}
		}
	}
	switch {
	case r.Mode != config.Enforce:
	case r.Stage == Validating: // it is too late to patch
		for _, result := range e.Results {
			warnInstead(result, rule.Mutate)
		}
	case e.Has(rule.Deny): // a refused object is not patched
		e.Results = slices.DeleteFunc(e.Results, func(result rule.Result) bool { return result.Rule.Action == rule.Mutate })
	case r.Kind == object.KindDeployment && !e.Has(rule.Mutate):
		e.Results = nil // the validating hook sees the same object next
	}
	return e
}

// countedChange returns the part of the change that can lead to a denial.
func (r Request) countedChange() object.Change {
	switch {
	case r.IsChild():
	case r.Change == nil:
		return object.Change{Rewrites: true, Grows: true}
	case r.Metadata.Deleted.IsZero() && r.Capacity() > 0:
		if change, err := r.Change(); err == nil {
			return change
		}
	}
	return object.Change{}
}
