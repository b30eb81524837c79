package rule

import (
	"fmt"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/phrase"
)

// ScopeNotGranted refuses a declared scope that the namespace may not use.
var ScopeNotGranted = &Rule{
	ID:      "scope-not-granted",
	Action:  Deny,
	Stage:   PodCreation,
	Needs:   facts.Config | facts.Values,
	Uses:    facts.Forge,
	Summary: "The namespace is not granted the scope that the runner declares.",
	Why: `A registered runner receives a scope's jobs, and their secrets. Grants decide which namespace may have one.
They are checked before the forge is asked, and again for the new name of a scope that has moved. Relaxing this rule
admits the runner, but never gets it a token. runnergate.io/ignore cannot switch it off.`,
	Example: `# the configuration grants namespace ci only acme/*
annotations:
  runnergate.io/scope: finance/payroll`,
	Fix: `Correct the scope, or add a grant to runnergate's configuration. A grant of acme/* does not include the owner
acme.`,
	check: checkGranted,
}

// giveNamespace replaces the advice to add a grant, which would open a namespace that the runner may never be in.
const giveNamespace = "That namespace is assumed, as the input gives none. Set the runner's own, or pass it with -n."

func checkGranted(s *facts.Subject) []Finding {
	switch b, namespace := &s.Binding, s.Metadata.Namespace; {
	case !b.Declared || b.Forge == nil:
	case !b.Granted:
		message := "namespace " + phrase.Word(namespace) + " is not granted " + b.Describe()
		if s.NamespaceIsAssumed {
			return finding(b.Field, message, giveNamespace)
		}
		return finding(b.Field, message,
			"Correct the scope, or have a grant added to forge "+b.Forge.Name+" in runnergate's configuration.",
			fmt.Sprintf("  grants:\n    - namespaces: [%q]\n      scopes: [%q]", namespace, b.Scope))
	case s.MovedOutOfGrants():
		return finding(b.Field, b.Describe()+" has moved to a name that namespace "+phrase.Word(namespace)+" is not granted",
			"Have the new name granted in runnergate's configuration, and put it in the annotation.")
	}
	return nil
}
