package rule

import "runnergate.io/runnergate/internal/facts"

// ScopeRenamed warns about a scope that only works through a redirect.
var ScopeRenamed = &Rule{
	ID:        "scope-renamed",
	Action:    Warn,
	Needs:     facts.Config | facts.Values | facts.Forge,
	SeesFiles: true,
	Summary:   "The scope was renamed or transferred.",
	Why: `The forge redirects the old name only until someone uses it again. The runner would then serve that person's
repository.`,
	Example: `# acme/widgets is now acme/gadgets
annotations:
  runnergate.io/scope: acme/widgets`,
	Fix: "Use the new name.",
	check: func(s *facts.Subject) []Finding {
		if !s.ScopeVisible() || s.Answer.Canonical == s.Binding.Scope {
			return nil
		}
		return finding(s.Binding.Field, s.Binding.Describe()+" is now "+s.Answer.Canonical.String(),
			"Use the new name: the redirect ends when the old one is taken again.")
	},
}
