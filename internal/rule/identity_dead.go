package rule

import (
	"slices"
	"time"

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

// clockSlack covers the whole seconds in which both the forge and the kubelet give times.
const clockSlack = 2 * time.Second

func checkIdentity(s *Subject) []Finding {
	message := " is refused by the forge as an unregistered runner"
	pods := s.podsWhere(func(p *Pod) bool { return p.Cause == DeadIdentity })
	if len(pods) == 0 {
		if pods = s.podsWhere(s.outlivedScope); len(pods) == 0 {
			return nil
		}
		message = " is Ready but gets no jobs: " + s.Binding.Scope.Describe() + " was re-created after it started"
	}
	f := Finding{Field: "status", Message: somePods(pods) + message, Remedy: identityRemedy(s, pods[0])}
	if s.newPodsGetToken() && s.newPodsRegister() {
		f.Replace = disposable(pods)
	}
	return []Finding{f}
}

func (s *Subject) outlivedScope(p *Pod) bool {
	if !p.Ready || !s.Visible() || !s.Binding.Declared && s.Written.Polled {
		return false
	}
	started := p.runningSince()
	return !started.IsZero() && s.Answer.Created.After(started.Add(clockSlack))
}

// newPodsRegister reports whether a new pod would start without the dead file.
func (s *Subject) newPodsRegister() bool {
	if _, err := stateVolume(s); err == nil && s.Preflight.Image != "" {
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
	case s.Registration.Need == runner.NeedsNone && !s.Flavor.ForGitHub():
		return "Create a new runner on the forge, and give this one its identity."
	case s.Flavor.ForGitHub(), healed, s.newPodsRegister():
		return lines("Replace the pod, so that it registers again.", kubectl("delete", p.Reference))
	}
	file := "/data/.runner"
	if containers := s.RunnerContainers(); len(containers) > 0 {
		file = s.StateFile(containers[0].Container)
	}
	return lines("Remove the dead .runner file and replace the pod, or let runnergate do it, with this beside "+runner.ScopeAnnotation+":",
		annotationYAML(s, runner.StateFileAnnotation, file))
}
