package rule

import "strconv"

// ScopeNotGranted refuses a declared scope that the namespace may not use.
var ScopeNotGranted = &Rule{
	ID:      "scope-not-granted",
	Action:  Deny,
	Needs:   Config,
	Summary: "The namespace is not granted the scope that the runner declares.",
	Why: "A registered runner receives a scope's jobs, and their secrets. Grants decide which namespace may have one. " +
		"They are checked before the forge is asked, and again for the new name of a scope that has moved. " +
		"Relaxing this rule admits the runner, but never gets it a token.",
	Example: `# the configuration grants namespace ci only acme/*
annotations:
  runnergate.io/scope: finance/payroll`,
	Fix:   "Correct the scope, or add a grant to runnergate's configuration. A grant of acme/* does not include the owner acme.",
	check: checkGranted,
}

func checkGranted(s *Subject) []Finding {
	b := &s.Binding
	switch namespace := s.Metadata.Namespace; {
	case !b.Declared || b.Forge == nil:
		return nil
	case !b.Granted:
		return []Finding{{
			Field:   b.Field,
			Message: "namespace " + word(namespace) + " is not granted " + b.where(),
			Remedy: lines("Correct the scope, or have a grant added to forge "+b.Forge.Name+" in runnergate's configuration.",
				"  grants:",
				"    - namespaces: ["+strconv.Quote(namespace)+"]",
				"      scopes: ["+strconv.Quote(b.Scope.String())+"]"),
		}}
	case s.movedOutOfGrants():
		return []Finding{{
			Field:   b.Field,
			Message: b.where() + " has moved to a name that namespace " + word(namespace) + " is not granted",
			Remedy:  "Have the new name granted in runnergate's configuration, and put it in the annotation.",
		}}
	}
	return nil
}
