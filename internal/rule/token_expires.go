package rule

import (
	"cmp"

	"runnergate.io/runnergate/internal/runner"
)

// TokenExpires points out a GitHub runner that lives on a one-hour token.
var TokenExpires = &Rule{
	ID:      "token-expires",
	Action:  Warn,
	Summary: "A GitHub runner registers with a stored token, which lasts one hour.",
	Why:     "The runner works on the day that it is set up. Any pod that starts later crash-loops.",
	Example: `image: myoung34/github-runner:latest
env:
  - name: RUNNER_TOKEN
    valueFrom: {secretKeyRef: {name: runner, key: token}}`,
	Fix:   "Add runnergate.io/scope to the pod template, and runnergate keeps the token fresh.",
	check: checkExpires,
}

func checkExpires(s *Subject) []Finding {
	slot := s.Registration.Slot
	if s.Flavor != runner.GitHub || s.Binding.Declared || !slot.Found() || !slot.Sets(slot.Env) {
		return nil
	}
	return []Finding{{
		Field:   s.EnvField(slot.Placed, slot.Env),
		Message: "variable " + quote(slot.String()) + " holds a GitHub registration token, which expires after an hour",
		Remedy: cmp.Or(scopeAdvice(s, "Add the annotation "+runner.ScopeAnnotation+" to its pods to have it kept fresh."),
			"Give it a personal access token or an App, or configure its forge and grant in runnergate and declare its scope."),
	}}
}
