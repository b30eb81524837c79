package rule

import (
	"slices"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/remedy"
)

// ScopeMissing refuses a runner that has nothing to register with.
var ScopeMissing = &Rule{
	ID:         "scope-missing",
	Action:     Deny,
	Needs:      facts.Config | facts.Values | facts.Forge,
	RemedyUses: facts.Status | facts.Logs | facts.Belongings,
	SeesFiles:  true,
	Summary:    "The runner's repository, owner or enterprise does not exist.",
	Why: `A runner of a deleted or misspelt repository crash-loops for good, and can hold a whole Flux Kustomization at
not Ready. Only the forge's own answer counts, and it is never cached. A forge answers in the same way for a private
repository that runnergate's credential cannot see. Deleting or scaling down such a runner is always admitted. For a
live runner that is down, the finding has a command for each object that is provably the runner's alone.
A scope that was learned from the forge's records, or that envFrom may override, never denies a request.`,
	Example: `annotations:
  runnergate.io/scope: acme/deleted-last-week`,
	Fix: `Correct the name, create the repository, or give the credential access to it. If it is gone for good, remove
the runner.`,
	check: func(s *facts.Subject) []Finding {
		if !s.ScopeMissing() {
			return nil
		}
		b := &s.Binding
		found := finding(b.Field, b.Scope.Describe()+" does not exist on forge "+b.Forge.Name+
			", or is hidden from runnergate, so the runner cannot register",
			"Check the name, and that runnergate's credential has access to "+b.Forge.URL+"/"+b.Scope.String()+".",
			remedy.Removal(s))
		switch {
		case b.Learned:
			found[0].Message += "; it was last seen registered there"
		case s.ScopeIsOverridable():
			found[0].Message += ", unless envFrom selects another scope"
		default:
			return found
		}
		if found[0].Action = Warn; s.Status != nil && (b.Learned || !allReady(s)) { // an uncertain scope never denies
			found[0].Action = Report
		}
		return found
	},
}

func allReady(s *facts.Subject) bool {
	return len(s.Pods) > 0 && !slices.ContainsFunc(s.Pods, func(p *facts.Pod) bool { return !p.Ready || s.IsDown(p) })
}
