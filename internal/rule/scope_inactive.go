package rule

// ScopeInactive points out a runner that can never be given a job.
var ScopeInactive = &Rule{
	ID:      "scope-inactive",
	Action:  Warn,
	Needs:   Config | Forge,
	Summary: "The repository is archived, or has Actions switched off.",
	Why:     "The runner may register and look healthy, but it will get no jobs.",
	Example: `# acme/legacy is archived
annotations:
  runnergate.io/scope: acme/legacy`,
	Fix:   "Unarchive the repository or switch Actions on in its settings, or remove the runner.",
	check: checkActive,
}

func checkActive(s *Subject) []Finding {
	if !s.Visible() || !s.Answer.Archived && !s.Answer.ActionsOff {
		return nil
	}
	state, remedy := " has Actions switched off", "Switch Actions on in its settings, or remove the runner."
	if s.Answer.Archived {
		state, remedy = " is archived", "Unarchive it, or remove the runner."
	}
	return []Finding{{Field: s.Binding.Field, Message: s.Binding.where() + state + ", so the runner will get no jobs", Remedy: remedy}}
}
