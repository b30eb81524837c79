package rule

import (
	"cmp"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
	"runnergate.io/runnergate/internal/runner"
)

// TokenExpires warns about a GitHub runner that depends on a one-hour token.
var TokenExpires = &Rule{
	ID:         "token-expires",
	Action:     Warn,
	RemedyUses: facts.Forge,
	Summary:    "A GitHub runner registers with a stored token, which lasts one hour.",
	Why:        "The runner works on the day that it is set up. Any pod that starts later crash-loops.",
	Example: `image: myoung34/github-runner:latest
env:
  - name: RUNNER_TOKEN
    valueFrom: {secretKeyRef: {name: runner, key: token}}`,
	Fix: "Add runnergate.io/scope to the pod template, and runnergate keeps the token fresh.",
	check: func(s *facts.Subject) []Finding {
		slot := s.Registration.Slot
		if s.Flavor != runner.GitHub || s.Binding.Declared || !slot.Found() || !slot.Sets(slot.Env) {
			return nil
		}
		return finding(s.EnvField(slot.Placed, slot.Env),
			"variable "+phrase.Quote(slot.String())+" holds a GitHub registration token, which expires after an hour", cmp.Or(
				remedy.DeclareScope(s, "Add the annotation "+object.ScopeAnnotation+" to its pods to have it kept fresh."),
				"Give it a personal access token or an App, or configure its forge and grant, and declare its scope."))
	},
}
