package rule

// ScopeRenamed points out a scope that only works through a redirect.
var ScopeRenamed = &Rule{
	ID:      "scope-renamed",
	Action:  Warn,
	Needs:   Config | Forge,
	Summary: "The scope was renamed or transferred.",
	Why:     "The forge redirects the old name only until someone uses it again. The runner would then serve a stranger's repository.",
	Example: `# acme/widgets is now acme/gadgets
annotations:
  runnergate.io/scope: acme/widgets`,
	Fix:   "Use the new name.",
	check: checkRenamed,
}

func checkRenamed(s *Subject) []Finding {
	if !s.Visible() || s.Answer.Canonical == s.Binding.Scope {
		return nil
	}
	return []Finding{{
		Field:   s.Binding.Field,
		Message: s.Binding.where() + " is now " + s.Answer.Canonical.String(),
		Remedy:  "Use the new name: the redirect ends when the old one is taken again.",
	}}
}
