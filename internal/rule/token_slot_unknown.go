package rule

import (
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
	"runnergate.io/runnergate/internal/runner"
)

// TokenSlotUnknown refuses a runner that asks for a token with nowhere to put it.
var TokenSlotUnknown = &Rule{
	ID:         "token-slot-unknown",
	Action:     Deny,
	Stage:      PodCreation,
	RemedyUses: facts.Scripts,
	Summary:    "The runner declares a scope, but the pod does not show which variable takes the token.",
	Why: `runnergate reads the variable from the register command or from the image. It does not guess from names like
RUNNER_TOKEN, which are as often a permanent secret: replacing one of those breaks a working runner. Only one container
gets a token, so a pod in which two main containers register has to say which. Where runnergate had to infer the
variable, or that the runner needs none, it only warns. check also reads the scripts and Secret key names in its
input, which the webhook cannot see, and prints the exact value to set.`,
	Example: `annotations:
  runnergate.io/scope: acme/widgets
containers:
  - name: runner
    image: registry.example.com/ci/our-runner:4
    command: [/start.sh]`,
	Fix:   "Set runnergate.io/token-env to CONTAINER/VARIABLE, or to none to have the scope checked and nothing injected.",
	check: checkSlotKnown,
}

func checkSlotKnown(s *facts.Subject) []Finding {
	r := &s.Registration
	decided := r.Need == runner.NeedsNone || r.Slot.Found()
	if !s.Binding.Declared || r.Invalid != nil || decided && r.Reason == "" {
		return nil
	}
	if s.NeverRegisters().Reason != "" { // no variable would help
		return nil
	}
	f := Finding{Field: s.Binding.Field, Message: r.Reason}
	candidates := s.Candidates()
	switch {
	case len(r.Ambiguous) > 0:
		candidates = r.Ambiguous
	case r.Slot.Found():
		f.Action, candidates = Warn, nil
	case decided:
		f.Action, f.Message = Warn, "the runner gets no token: "+r.Reason
	}
	f.Message += listCandidates(candidates)
	f.Remedy = "If the runner registers with a token, name the variable that takes it in " + object.TokenEnvAnnotation +
		", as CONTAINER/VARIABLE."
	if s.Flavor == runner.Custom { // as when kustomize's commonAnnotations gives every workload the scope
		f.Remedy += " If this is not a runner, remove " + object.ScopeAnnotation + " from it."
	}
	// A guessed variable may hold a permanent secret, so none is what is safe to paste. But state-file needs a token.
	_, needsToken := s.Annotations[object.StateFileAnnotation]
	if exact := s.SuggestedTokenEnv; exact != "" && (exact != "none" || !needsToken) {
		f.Remedy = "The webhook cannot see the ConfigMaps and Secrets in this input. Going by them, set:\n" +
			remedy.Annotation(s, object.TokenEnvAnnotation, exact)
	} else if !needsToken {
		f.Remedy += "\nTo have the scope checked and the pod left as it is:\n" +
			remedy.Annotation(s, object.TokenEnvAnnotation, "none")
	}
	return []Finding{f}
}

func listCandidates(slots []runner.Slot) string {
	const maxCandidates = 8
	var names []string
	for _, slot := range slots[:min(len(slots), maxCandidates)] {
		names = append(names, phrase.Quote(slot.String()))
	}
	if len(names) == 0 {
		return ""
	}
	return " (candidates: " + phrase.List(names) + ")"
}
