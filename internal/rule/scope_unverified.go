package rule

// ScopeUnverified says that a runner was admitted without its scope being checked.
var ScopeUnverified = &Rule{
	ID:      "scope-unverified",
	Action:  Warn,
	Needs:   Config,
	Summary: "runnergate could not find out whether the scope exists.",
	Why: "A forge that is down, slow, rate-limiting or refusing the credential, and a proxy's 404, say nothing about a repository, so the runner is admitted. " +
		"The same goes for a scope that is only read from the manifest and is malformed, on an unknown forge or outside the namespace's grants: the forge is then not asked.",
	Example: `# the forge is unreachable
annotations:
  runnergate.io/scope: acme/widgets`,
	Fix:   "Run runnergate doctor to check the forge and its credential, or add the forge or grant that the message names.",
	check: checkVerified,
}

func checkVerified(s *Subject) []Finding {
	b := &s.Binding
	unverified := func(message, remedy string) []Finding {
		return []Finding{{Field: b.Field, Message: message, Remedy: remedy}}
	}
	switch {
	case s.Answer.Unknown():
		return unverified(b.where()+" could not be checked: "+s.Answer.Err.Error(), "If this lasts, run runnergate doctor.")
	case b.Declared, b.Field == "", s.hasNoForges(), b.twoForges != nil:
		return nil // other rules speak, or there is nothing to check
	case b.noForge != nil:
		return unverified("the scope was not checked: "+b.noForge.text, "Add the forge to runnergate's configuration, or name it in runnergate.io/forge.")
	case b.unreadable != nil:
		return unverified("the scope in "+b.Field+" was not checked: "+b.unreadable.Error(), "Correct that field.")
	case !b.Granted || s.movedOutOfGrants():
		return unverified(b.where()+" was not checked: it is outside the grants of namespace "+word(s.Metadata.Namespace),
			"Add a grant to runnergate's configuration.")
	}
	return nil
}
