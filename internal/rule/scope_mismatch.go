package rule

// ScopeMismatch refuses an annotation that the rest of the manifest contradicts.
var ScopeMismatch = &Rule{
	ID:      "scope-mismatch",
	Action:  Deny,
	Summary: "The annotations and the manifest name different scopes or forges.",
	Why: "A token is good for one scope on one forge. A runner that takes it anywhere else is refused and crash-loops. " +
		"A KEDA trigger may poll one repository of the owner that the runner serves.",
	Example: `annotations:
  runnergate.io/scope: acme/widgets
env:
  - name: REPO_URL
    value: https://github.com/acme/gadgets`,
	Fix:   "Make the two agree.",
	check: checkScopesAgree,
}

func checkScopesAgree(s *Subject) []Finding {
	b := &s.Binding
	if b.twoForges != nil {
		return []Finding{{Field: b.twoForges.field, Message: b.twoForges.text, Remedy: "Correct the address, or the annotation that names the forge."}}
	}
	if !s.scopesDiffer() {
		return nil
	}
	return []Finding{{
		Field:   b.Field,
		Message: "the annotation says " + b.Scope.String() + ", but " + s.Written.Field + " says " + b.written.String(),
		Remedy:  lines("Correct that field, or change the annotation to match it.", scopeAdvice(s, "")),
	}}
}

func (s *Subject) scopesDiffer() bool {
	b := &s.Binding
	if !b.Declared || b.Scope.IsZero() || b.written.IsZero() {
		return false
	}
	if s.Written.Polled {
		return !b.Scope.Covers(b.written) && !b.written.Covers(b.Scope)
	}
	return b.Scope != b.written
}
