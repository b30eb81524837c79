package rule

import (
	"fmt"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/remedy"
)

// ScopeMismatch refuses an annotation that the rest of the manifest contradicts.
var ScopeMismatch = &Rule{
	ID:      "scope-mismatch",
	Action:  Deny,
	Stage:   PodCreation,
	Needs:   facts.Values,
	Summary: "The annotations and the manifest name different scopes or forges.",
	Why: `A token is good for one scope on one forge. A runner that takes it anywhere else is refused and crash-loops.
A KEDA trigger may poll one repository of the owner that the runner serves.`,
	Example: `annotations:
  runnergate.io/scope: acme/widgets
env:
  - name: REPO_URL
    value: https://github.com/acme/gadgets`,
	Fix:   "Make the two agree.",
	check: checkScopesAgree,
}

func checkScopesAgree(s *facts.Subject) []Finding {
	switch b := &s.Binding; {
	case b.TwoForges != nil:
		return finding(b.TwoForges.Field, b.TwoForges.Text, "Correct the address, or the annotation that names the forge.")
	case !b.Declared, b.Scope.IsZero(), b.Written.IsZero(), b.Scope == b.Written,
		s.Written.Polled && (b.Scope.Covers(b.Written) || b.Written.Covers(b.Scope)):
		return nil
	default:
		return finding(b.Field, fmt.Sprintf("the annotation says %s, but %s says %s", b.Scope, s.Written.Field, b.Written),
			"Correct that field, or change the annotation to match it.", remedy.DeclareScope(s, ""))
	}
}
