package rule

import "runnergate.io/runnergate/internal/runner"

// TokenSlotUnknown refuses a runner that asks for a token with nowhere to put it.
var TokenSlotUnknown = &Rule{
	ID:      "token-slot-unknown",
	Action:  Deny,
	Summary: "The runner declares a scope, but the pod does not show which variable takes the token.",
	Why: "runnergate reads the variable from the register command or from the image. It does not guess from names like RUNNER_TOKEN, " +
		"which are as often a permanent secret: replacing one of those breaks a working runner. " +
		"Only one container gets a token, so a pod in which two main containers register has to say which.",
	Example: `annotations:
  runnergate.io/scope: acme/widgets
containers:
  - name: runner
    image: registry.example.com/ci/our-runner:4
    command: [/start.sh]`,
	Fix:   "Set runnergate.io/token-env to CONTAINER/VARIABLE, or to none to have the scope checked and nothing injected.",
	check: checkSlotKnown,
}

const maxCandidates = 8

func checkSlotKnown(s *Subject) []Finding {
	r := s.Registration
	if !s.Binding.Declared || r.Need == runner.NeedsNone || r.Slot.Found() || r.Invalid != nil {
		return nil
	}
	message, example := "the pod does not show which variable takes the registration token", "CONTAINER/VARIABLE"
	remedy := "Name it in " + runner.TokenEnvAnnotation + ", or set that to none if the runner brings its own identity."
	candidates := s.Candidates()
	if len(r.Ambiguous) > 0 {
		message, candidates = Count(len(r.Ambiguous), "container")+" register, and only one can be given the token", r.Ambiguous
		remedy = "Give each runner a pod of its own, or name the one that gets the token in " + runner.TokenEnvAnnotation + "."
	}
	if len(candidates) > 0 {
		var names []string
		for _, slot := range candidates[:min(len(candidates), maxCandidates)] {
			names = append(names, quote(slot.String()))
		}
		message, example = message+" (candidates: "+list(names)+")", candidates[0].String()
	}
	return []Finding{{
		Field:   s.Binding.Field,
		Message: message,
		Remedy:  lines(remedy, annotationYAML(s, runner.TokenEnvAnnotation, example)),
	}}
}
