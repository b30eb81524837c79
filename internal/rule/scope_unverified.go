package rule

import (
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/phrase"
)

// ScopeUnverified says that a runner was admitted without its scope being checked.
var ScopeUnverified = &Rule{
	ID:        "scope-unverified",
	Action:    Warn,
	Needs:     facts.Config | facts.Values | facts.Forge,
	SeesFiles: true,
	Summary:   "runnergate could not find out whether the scope exists.",
	Why: `A forge that is down, slow, rate-limiting or refusing the credential, and a proxy's 404, say nothing about a
repository, so the runner is admitted. The same goes for a scope that is only read from the manifest and is malformed,
on an unknown forge or outside the namespace's grants: the forge is then not asked.`,
	Example: `# the forge is unreachable
annotations:
  runnergate.io/scope: acme/widgets`,
	Fix:   "Check the forge and credential with runnergate doctor, or add the forge or grant that the message names.",
	check: checkVerified,
	ifUnknown: func(s *facts.Subject) []Finding {
		if !s.Lacks(facts.Forge) {
			return nil
		}
		return finding(s.Binding.Field, s.Binding.Describe()+" could not be checked: "+s.Answer.Err.Error(),
			"If this lasts, run runnergate doctor.")
	},
}

func checkVerified(s *facts.Subject) []Finding {
	switch b := &s.Binding; {
	case b.Declared, b.Learned, b.Field == "", s.HasNoForges(), b.TwoForges != nil, s.Lacks(facts.Values):
		// Other rules report these, or there is nothing to check.
	case b.NoForge != nil:
		return finding(b.Field, "the scope was not checked: "+b.NoForge.Text,
			"Add the forge to runnergate's configuration, or name it in runnergate.io/forge.")
	case b.Malformed != nil:
		return finding(b.Field, "the scope in "+b.Field+" was not checked: "+b.Malformed.Error(), "Correct that field.")
	case !b.Granted || s.MovedOutOfGrants():
		advice := "Add a grant to runnergate's configuration."
		if s.NamespaceIsAssumed {
			advice = giveNamespace
		}
		return finding(b.Field,
			b.Describe()+" was not checked: it is outside the grants of namespace "+phrase.Word(s.Metadata.Namespace),
			advice)
	}
	return nil
}
