package policy

import (
	"context"
	"slices"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
)

// maxOwners is the longest chain of controllers above a pod or claim that is followed.
const maxOwners = 3

// withoutExcepted returns the rules that the subject's exceptions leave on.
func withoutExcepted(rules []*rule.Rule, s *facts.Subject) []*rule.Rule {
	if len(s.Exceptions) == 0 {
		return rules
	}
	return slices.DeleteFunc(slices.Clone(rules), func(r *rule.Rule) bool { return r.ExceptionIn(s) != nil })
}

// judgeWithOwners applies a workload's exceptions to the pods and claims that its controller makes, which do not
// carry its annotations. The workload is read only if there is a finding, so a healthy pod costs no read.
func (p *Policy) judgeWithOwners(ctx context.Context, s *facts.Subject, rules []*rule.Rule) Evaluation {
	e := judge(s, rules)
	if p.Owners == nil || !e.hasFinding(func(f *rule.Finding) bool { return rule.IsInherited(f.Rule) }) {
		return e
	}
	before := len(s.Exceptions)
	for owner, depth := makerOf(s), 0; owner != nil && depth < maxOwners; depth++ {
		kind := object.KindOf(owner.APIVersion, owner.Kind)
		if kind == nil {
			break
		}
		o, err := p.Owners.Get(ctx, kind.GroupVersionResource(), s.Metadata.Namespace, owner.Name)
		if err != nil { // the findings stand
			break
		}
		inherit(s, runner.Read(o))
		owner = o.Metadata.Controller()
	}
	if len(s.Exceptions) == before {
		return e
	}
	return judge(s, rules)
}

// makerOf returns the workload whose controller made a pod or claim, or nil.
func makerOf(s *facts.Subject) *object.Owner {
	switch {
	case s.Workload == nil:
	case s.IsClaim() && s.ClaimUsers.Maker != "":
		return &object.Owner{APIVersion: "apps/v1", Kind: object.KindStatefulSet, Name: s.ClaimUsers.Maker}
	case s.IsChild() && !s.Exists:
		return s.Metadata.Controller()
	}
	return nil
}

func inherit(s *facts.Subject, owner *runner.Workload) {
	if owner == nil {
		return
	}
	parent := &facts.Subject{Workload: owner}
	rule.ReadExceptions(parent, false)
	for _, e := range parent.Exceptions {
		if e.ClaimTemplate == "" && rule.IsInherited(e.Rule) && s.Exception(e.Rule) == nil {
			s.Exceptions = append(s.Exceptions, e)
		}
	}
}
