package rule

import (
	"cmp"
	"slices"

	"runnergate.io/runnergate/internal/runner"
)

// IdentityDead reports a runner that the forge no longer knows.
var IdentityDead = &Rule{
	ID:      "identity-dead",
	Action:  Report,
	Needs:   Forge | Pods | Logs,
	Summary: "The forge no longer knows the identity in the runner's state file.",
	Why: "Deleting a repository, or the runner's record, kills the identity in .runner. The images register only when that file is missing, " +
		"so a fresh token does not help. A runner that was up at the time stays Ready and gets no jobs: runnergate finds it because its scope is younger than it is.",
	Example: `Error: rpc error: code = Unauthenticated desc = unregistered runner`,
	Fix: "Set runnergate.io/state-file on the pod template, and each new pod moves a dead file aside and registers again. " +
		"The stuck-runner-pods repair supplies that new pod.",
	check: checkIdentity,
}

func checkIdentity(s *Subject) []Finding {
	pods := s.podsWhere(func(p *Pod) bool { return p.Cause == DeadIdentity || s.outlivedScope(p) })
	if len(pods) == 0 {
		return nil
	}
	f := Finding{Field: "status", Message: somePods(pods) + " is refused by the forge as an unregistered runner", Remedy: identityRemedy(s, pods[0])}
	if s.outlivedScope(pods[0]) {
		f.Message = somePods(pods) + " is Ready but gets no jobs from " + s.Binding.Scope.Describe() + ", which was re-created after it started"
	}
	if s.newPodsGetToken() && s.newPodsRegister() {
		// A runner that is up may hold a job, so its log and its scope's age must agree. A job can write
		// to the log, and the runner may serve an owner, or the repository that had the name before.
		f.Replace = s.disposable(pods, func(p *Pod) bool { return p.Cause == DeadIdentity && (!p.running() || s.outlivedScope(p)) })
	}
	return []Finding{f}
}

func (s *Subject) outlivedScope(p *Pod) bool {
	registersThere := s.Binding.Declared || !s.Written.Polled
	return p.Ready && registersThere && s.Visible() && p.RunningBefore(s.Answer.Created)
}

// newPodsRegister reports whether a new pod would start without the dead file.
func (s *Subject) newPodsRegister() bool {
	if _, err := annotatedStateVolume(s); err == nil && s.Preflight.Image != "" && !s.TokensOff {
		return true
	}
	return !slices.ContainsFunc(s.RunnerContainers(), func(c runner.Placed) bool {
		file := s.StateFile(c.Container)
		mount := c.MountOf(file)
		return file == "" || mount != nil && !s.IsScratch(mount.Name)
	})
}

func identityRemedy(s *Subject, p *Pod) string {
	_, healed := s.Annotations[runner.StateFileAnnotation]
	switch {
	case s.Answer.missing():
		return scopeComesFirst
	case s.Kind == runner.KindScaleSet && s.outlivedScope(p):
		return "Delete the scale set and apply it again, so that ARC registers it anew."
	case s.Registration.Need == runner.NeedsNone && !s.Flavor.ForGitHub():
		return "Create a new runner on the forge, and give this one its identity."
	case s.Flavor.ForGitHub(), healed && !s.TokensOff, s.newPodsRegister():
		return s.replacePod("Replace the pod, so that it registers again.", p)
	case s.TokensOff:
		return "Remove the dead .runner file, give the runner a current token, and replace the pod."
	}
	file := "/data/.runner"
	if containers := s.RunnerContainers(); len(containers) > 0 {
		file = cmp.Or(s.StateFile(containers[0].Container), file)
	}
	const byHand = "Remove the dead .runner file and replace the pod"
	if _, err := stateVolume(s, file); err != nil || !s.WantsToken() || s.Preflight.Image == "" && s.Absent&Config == 0 {
		return byHand + "."
	}
	return lines(byHand+", or let runnergate do it by setting "+runner.StateFileAnnotation+".",
		annotationYAML(s, runner.StateFileAnnotation, file))
}
