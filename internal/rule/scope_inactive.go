package rule

import "runnergate.io/runnergate/internal/facts"

// ScopeInactive warns about a runner that can never be given a job.
var ScopeInactive = &Rule{
	ID:        "scope-inactive",
	Action:    Warn,
	Needs:     facts.Config | facts.Values | facts.Forge,
	SeesFiles: true,
	Summary:   "The repository is archived, or has Actions switched off.",
	Why:       "The runner may register and look healthy, but it will get no jobs.",
	Example: `# acme/legacy is archived
annotations:
  runnergate.io/scope: acme/legacy`,
	Fix: "Unarchive the repository or switch Actions on in its settings, or remove the runner.",
	check: func(s *facts.Subject) []Finding {
		if !s.ScopeVisible() || !s.Answer.Archived && !s.Answer.ActionsOff {
			return nil
		}
		state, advice := " has Actions switched off", "Switch Actions on in its settings, or remove the runner."
		if s.Answer.Archived {
			state, advice = " is archived", "Unarchive it, or remove the runner."
		}
		return finding(s.Binding.Field, s.Binding.Describe()+state+", so the runner will get no jobs", advice)
	},
}
