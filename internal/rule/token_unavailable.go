package rule

import (
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/remedy"
	"runnergate.io/runnergate/internal/scope"
)

// TokenUnavailable reports a pod that runnergate could not give a token.
var TokenUnavailable = &Rule{
	ID:         "token-unavailable",
	Action:     Report,
	Stage:      PodCreation,
	Uses:       facts.Status | facts.Keys,
	RemedyUses: facts.Forge,
	Summary:    "A pod refers to a key of runnergate-tokens that holds no token.",
	Why: `When the forge cannot give a token, a pod that cannot start without one is admitted with its reference and
waits in CreateContainerConfigError. runnergate tries again every 15 seconds, and the pod starts by itself once the key
is there.`,
	Example: `CreateContainerConfigError: couldn't find key home-acme-widgets-... in Secret ci/runnergate-tokens`,
	Fix: `Run runnergate doctor: the forge is down, the scope or its grant is gone, the Secret quota is full, or the
credential may not create registration tokens.`,
	check: checkTokenThere,
}

const (
	waitsForToken = " is waiting for its token in Secret " + scope.SecretName + ": "
	startsLater   = "It starts by itself once the token is there. If this lasts, run runnergate doctor."
)

func checkTokenThere(s *facts.Subject) []Finding {
	if s.KeyError != nil {
		return newPodWithoutKey(s)
	}
	pods, advice := s.PodsWhere(func(p *facts.Pod) bool { return p.KeyProblem != "" }), startsLater
	if len(pods) == 0 {
		return nil
	}
	if s.ScopeMissing() {
		advice = remedy.ScopeFirst
	}
	return finding("status", facts.DescribePods(pods)+waitsForToken+pods[0].KeyProblem, advice)
}

func newPodWithoutKey(s *facts.Subject) []Finding {
	what, advice := waitsForToken, startsLater
	switch {
	case keepsOwnToken(s):
		what, advice = " keeps its own token, as runnergate has none to give: ", "If this lasts, run runnergate doctor."
	case startsWithoutKey(s):
		what = " starts without waiting for its token, as it may not need one: "
		advice = "If it cannot register, replace the pod once runnergate doctor finds no fault."
	}
	message := "a pod for " + s.Binding.Describe() + what + s.KeyError.Error()
	return []Finding{{Action: Warn, Field: "status", Message: message, Remedy: advice}}
}
