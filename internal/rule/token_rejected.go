package rule

import (
	"slices"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
	"runnergate.io/runnergate/internal/runner"
)

// TokenRejected reports a runner that cannot register with the token that it has.
var TokenRejected = &Rule{
	ID:         "token-rejected",
	Action:     Report,
	Needs:      facts.Status,
	Uses:       facts.Logs,
	RemedyUses: facts.Forge | facts.Belongings,
	Summary:    "The forge refuses the runner's registration token.",
	Why: `The token was reset, belongs to a deleted repository, or has expired. Legacy ARC writes a one-hour token into
the pod spec, where it cannot be renewed. Such a pod that is not Ready by then never will be, yet its autoscaler counts
it as idle.`,
	Example: `Error: Failed to register runner: runner registration token not found`,
	Fix: `Declare runnergate.io/scope, so that pods get a token that stays fresh. Delete an expired ARC pod, or turn on
the stuck-runner-pods repair.`,
	check: checkTokenAccepted,
}

func checkTokenAccepted(s *facts.Subject) []Finding {
	f := Finding{Field: "status"}
	// A running runner may hold a job, and a pod that has a key gets the new token when it restarts.
	canReplace := func(p *facts.Pod) bool { return !p.Running() && p.Key == "" }
	if pods := s.PodsWhere(func(p *facts.Pod) bool { return missedItsToken(s, p) }); len(pods) > 0 {
		f.Message = facts.DescribePods(pods) + " is not Ready, and the token that ARC wrote into it expired " +
			phrase.Age(s.Now, pods[0].TokenExpires) + " ago"
		f.Remedy = remedy.ReplacePod(s, "Replace the pod, since ARC writes a token only into a new one.", pods[0])
		f.Replace = remedy.Replaceable(s, pods, canReplace)
	} else if pods := s.PodsWhere(func(p *facts.Pod) bool { return p.Cause == facts.RejectedToken }); len(pods) > 0 {
		f.Message = facts.DescribePods(pods) + " cannot register: the forge refuses its token"
		f.Remedy = phrase.Lines(rejectedTokenRemedy(s, pods[0]), remedy.ScopeMayBeGone(s))
		if newPodsGetToken(s) {
			f.Replace = remedy.Replaceable(s, pods, canReplace)
		}
	} else {
		return nil
	}
	if s.ScopeMissing() {
		f.Remedy, f.Replace = remedy.ScopeFirst, nil
	}
	return []Finding{f}
}

func rejectedTokenRemedy(s *facts.Subject, p *facts.Pod) string {
	switch {
	case tokensOff(s) && s.Registration.Need != runner.NeedsNone:
		return "Give it a current token and replace the pod, or remove the exception or override of registration-token."
	case p.Key != "" && p.Running():
		return remedy.ReplacePod(s, "Replace the pod, since a running container never sees a new token.", p)
	case p.Key != "":
		return "It gets the current token at its next restart. If this lasts, run runnergate doctor."
	case s.Binding.Declared && s.Registration.Slot.Found():
		return remedy.ReplacePod(s, "Replace the pod: in an enforce namespace, a new one gets a current token.", p)
	case s.Registration.Need == runner.NeedsNone:
		return "Check the credential from which it gets its token, and the scope that it asks for."
	}
	return phrase.Lines("Give it a current token, and replace the pod.",
		remedy.DeclareScope(s, "To have the token kept fresh, declare its scope:"))
}

// missedItsToken reports whether a legacy ARC pod's expired token is all that keeps it from working. It leaves out
// a pod that got to use its token, and one that cannot start, since a new pod would wait in the same way.
func missedItsToken(s *facts.Subject, p *facts.Pod) bool {
	if p.Ready || p.TokenExpires.IsZero() || s.Now.Before(p.TokenExpires) {
		return false
	}
	cannotStart := p.Unscheduled ||
		!slices.Contains([]string{"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"}, p.Waiting)
	usedIt := p.RunningBefore(p.TokenExpires) || slices.ContainsFunc(p.Containers, object.ContainerStatus.Completed)
	return p.Cause == facts.RejectedToken || p.Cause == facts.NoCause && !cannotStart && !usedIt
}
