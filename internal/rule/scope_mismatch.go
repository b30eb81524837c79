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
	Uses:    facts.Forge | facts.Records | facts.Elsewhere,
	Summary: "The annotations and the manifest name different scopes or forges, or the runner is registered elsewhere.",
	Why: `A token is good for one scope on one forge. A runner that takes it anywhere else is refused and crash-loops.
A KEDA trigger may poll one repository of the owner that the runner serves. In a live cluster the forge's records count
too: a runner that keeps its identity on a volume stays where it first registered, whatever token it is given later.`,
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
	case !s.Elsewhere.IsZero():
		return []Finding{{
			Action: Report, Field: b.Field,
			Message: fmt.Sprintf("the runner names %s, but is registered with %s, whose jobs it takes", b.Scope,
				s.Elsewhere.Describe()),
			Remedy: "To make it register again, remove its .runner file and replace the pod, in an enforce namespace or " +
				"with that scope's token. Then delete its old record on the forge. Or declare " + s.Elsewhere.String() +
				" instead.",
		}}
	case !b.Declared, b.Scope.IsZero(), b.Written.IsZero(), b.Scope == b.Written,
		s.Written.Polled && (b.Scope.Covers(b.Written) || b.Written.Covers(b.Scope)):
		return nil
	case s.Written.Overridable && b.Scope.Level != b.Written.Level:
		return []Finding{{
			Action: Warn, Field: b.Field,
			Message: fmt.Sprintf("the annotation says %s, but %s says %s, unless envFrom selects another scope",
				b.Scope, s.Written.Field, b.Written),
			Remedy: "If envFrom does, remove that field. Otherwise correct it, or change the annotation to match it.",
		}}
	default:
		return finding(b.Field, fmt.Sprintf("the annotation says %s, but %s says %s", b.Scope, s.Written.Field, b.Written),
			"Correct that field, or change the annotation to match it.", remedy.DeclareScope(s, ""))
	}
}
