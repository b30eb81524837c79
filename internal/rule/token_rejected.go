package rule

import (
	"slices"

	"runnergate.io/runnergate/internal/runner"
)

// TokenRejected reports a runner that cannot register with the token it has.
var TokenRejected = &Rule{
	ID:      "token-rejected",
	Action:  Report,
	Needs:   Pods | Logs,
	Summary: "The forge refuses the runner's registration token.",
	Why: "The token was reset, belongs to a deleted repository, or has expired. Legacy ARC writes a one-hour token into the pod spec, " +
		"where it cannot be renewed: a pod of its that is not Ready by then never will be, yet its autoscaler counts it as idle.",
	Example: `Error: Failed to register runner: runner registration token not found`,
	Fix:     "Declare runnergate.io/scope, so that pods get a token that stays fresh. Delete an expired ARC pod, or turn on the stuck-runner-pods repair.",
	check:   checkTokenAccepted,
}

func checkTokenAccepted(s *Subject) []Finding {
	if expired := s.podsWhere(s.missedItsToken); len(expired) > 0 {
		return []Finding{expiredARCToken(s, expired)}
	}
	pods := s.podsWhere(func(p *Pod) bool { return p.Cause == RejectedToken })
	if len(pods) == 0 {
		return nil
	}
	f := Finding{Field: "status", Message: somePods(pods) + " cannot register: the forge refuses its token"}
	switch {
	case s.Answer.missing():
		f.Remedy = scopeComesFirst
	case s.TokensOff && s.Registration.Need != runner.NeedsNone:
		f.Remedy = "Give it a current token and replace the pod, or remove the override of registration-token."
	case pods[0].Key != "" && pods[0].running():
		f.Remedy = s.replacePod("Replace the pod, since a running container never sees a new token.", pods[0])
	case pods[0].Key != "":
		f.Remedy = "It gets the current token at its next restart. If this lasts, run runnergate doctor."
	case s.Binding.Declared && s.Registration.Slot.Found():
		f.Remedy = s.replacePod("Replace the pod: in a namespace where runnergate enforces, a new one gets a current token.", pods[0])
	case s.Registration.Need == runner.NeedsNone:
		f.Remedy = "Check the credential from which it gets its token, and the scope that it asks for."
	default:
		f.Remedy = lines("Give it a current token, and replace the pod.", scopeAdvice(s, "To have the token kept fresh, declare its scope:"))
	}
	if s.newPodsGetToken() { // a pod that has a key heals where it is
		f.Replace = s.disposable(pods, func(p *Pod) bool { return p.Key == "" && !p.running() })
	}
	return []Finding{f}
}

// missedItsToken leaves out a pod that got to use its token: one whose runner
// has been up since it was valid, or has finished its job and awaits removal.
func (s *Subject) missedItsToken(p *Pod) bool {
	if p.Ready || p.TokenExpires.IsZero() || s.Now.Before(p.TokenExpires) {
		return false
	}
	return p.Cause == RejectedToken || !p.RunningBefore(p.TokenExpires) && !slices.ContainsFunc(p.Containers, Completed)
}

func expiredARCToken(s *Subject, pods []*Pod) Finding {
	f := Finding{
		Field:   "status",
		Message: somePods(pods) + " is not Ready, and the token that ARC wrote into it expired " + age(s.Now, pods[0].TokenExpires) + " ago",
		Remedy:  scopeComesFirst,
	}
	if !s.Answer.missing() {
		f.Remedy = s.replacePod("Replace the pod, since ARC writes a token only into a new one.", pods[0])
		f.Replace = s.disposable(pods, func(p *Pod) bool { return !p.running() }) // a runner that is up may hold a job
	}
	return f
}
