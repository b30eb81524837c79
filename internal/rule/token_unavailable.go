package rule

import "runnergate.io/runnergate/internal/scope"

// TokenUnavailable reports a pod that waits for a token.
var TokenUnavailable = &Rule{
	ID:      "token-unavailable",
	Action:  Report,
	Needs:   Pods | Keys,
	Summary: "A pod refers to a key of runnergate-tokens that holds no token.",
	Why: "When the forge cannot give a token, a pod that cannot start without one is admitted with its reference and waits in CreateContainerConfigError. " +
		"runnergate tries again every 15 seconds, and the pod starts by itself once the key is there.",
	Example: `CreateContainerConfigError: couldn't find key home-acme-widgets-... in Secret ci/runnergate-tokens`,
	Fix:     "Run runnergate doctor: the forge is down, the scope or its grant is gone, or the credential may not create registration tokens.",
	check:   checkTokenThere,
}

func checkTokenThere(s *Subject) []Finding {
	pods := s.podsWhere(func(p *Pod) bool { return p.KeyProblem != "" })
	if len(pods) == 0 {
		return nil
	}
	f := noToken(somePods(pods), pods[0].KeyProblem)
	if s.Answer.missing() {
		f.Remedy = scopeComesFirst
	}
	return []Finding{f}
}

// NoTokenYet is the finding for a new pod that was admitted before its key could be written.
func NoTokenYet(s *Subject) Finding {
	who, why := "a pod for "+s.Binding.where(), s.KeyError.Error()
	f := noToken(who, why)
	switch {
	case s.keepsOwnToken():
		f.Message = who + " keeps its own token, as runnergate has none to give: " + why
		f.Remedy = "If this lasts, run runnergate doctor."
	case s.startsWithoutKey():
		f.Message = who + " starts without waiting for its token, as it may not need one: " + why
		f.Remedy = "If it cannot register, replace the pod once runnergate doctor finds no fault."
	}
	f.Rule, f.Action, f.Object = TokenUnavailable.ID, Warn, s.Reference()
	return f
}

func noToken(who, why string) Finding {
	return Finding{
		Field:   "status",
		Message: who + " is waiting for its token in Secret " + scope.SecretName + ": " + why,
		Remedy:  "It starts by itself once the token is there. If this lasts, run runnergate doctor.",
	}
}
