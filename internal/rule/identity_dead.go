package rule

import (
	"path"
	"strings"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
	"runnergate.io/runnergate/internal/runner"
)

// IdentityDead reports a runner that the forge no longer knows.
var IdentityDead = &Rule{
	ID:     "identity-dead",
	Action: Report,
	Needs:  facts.Status,
	Uses:   facts.Forge | facts.Logs,
	// Elsewhere can only withdraw a finding, so the lack of it must not make a pass unknown.
	RemedyUses: facts.Belongings | facts.Records | facts.Elsewhere,
	Summary:    "The forge no longer knows the identity in the runner's state file.",
	Why: `Deleting a repository, or the runner's record, invalidates the identity in .runner. The images register only
when that file is missing, so a fresh token does not help. A runner that was up at the time stays Ready and gets no
jobs: runnergate finds it because its repository or owner was created after it started. Unless its log
agrees, the earlier one may only have been renamed.`,
	Example: `Error: rpc error: code = Unauthenticated desc = unregistered runner`,
	Fix: `Set runnergate.io/state-file on the pod template, and each new pod moves a dead file aside and registers
again. The stuck-runner-pods repair supplies that new pod.`,
	check: checkIdentity,
}

func checkIdentity(s *facts.Subject) []Finding {
	pods := s.PodsWhere(func(p *facts.Pod) bool {
		return p.Cause == facts.DeadIdentity || olderThanScope(s, p) && s.Elsewhere.IsZero() // or it is alive there
	})
	if len(pods) == 0 {
		return nil
	}
	what := " is refused by the forge as an unregistered runner"
	if olderThanScope(s, pods[0]) {
		what = " is Ready but gets no jobs from " + s.Binding.Scope.Describe() + ", which was re-created after it started"
	}
	advice := identityRemedy(s, pods[0])
	if pods[0].Cause != facts.DeadIdentity {
		what, advice = what+", or has taken the name of one that was renamed", allowForRename(s, advice)
	}
	found := finding("status", facts.DescribePods(pods)+what, advice, remedy.ScopeMayBeGone(s))
	if newPodsGetToken(s) && newPodsRegister(s) {
		// A running runner may hold a job, so the forge must agree with its log. A job can write
		// to the log, and the runner may serve an owner, or the repository that had the name before.
		found[0].Replace = remedy.Replaceable(s, pods, func(p *facts.Pod) bool {
			return p.Cause == facts.DeadIdentity && (!p.Running() || olderThanScope(s, p) || p.ForgeStatus == facts.Unlisted)
		})
	}
	return found
}

func olderThanScope(s *facts.Subject, p *facts.Pod) bool {
	registersThere := s.Binding.Declared || !s.Written.Polled
	return p.Ready && registersThere && !p.EarlierScope && s.ScopeVisible() && p.RunningBefore(s.Answer.Created)
}

// allowForRename adds to the advice for a runner whose identity may be alive. Preflight keeps such a file.
func allowForRename(s *facts.Subject, advice string) string {
	renamed := " If the earlier one was renamed, the runner still takes its jobs: give it the new name to keep it there"
	if s.MayKeepIdentity() && !s.Flavor.ForGitHub() && newPodsRegister(s) {
		renamed += ", or remove its .runner file first to move it"
	}
	first, commands, _ := strings.Cut(advice, "\n")
	return phrase.Lines(first+renamed+".", commands)
}

// newPodsRegister reports whether a new pod would start without the dead file.
func newPodsRegister(s *facts.Subject) bool {
	_, err := s.AnnotatedStateMount()
	mayBeKept := s.LastingStateFile() != "" || s.StateUncertain && s.MayKeepIdentity()
	return err == nil && preflightAvailable(s) || !mayBeKept
}

func preflightAvailable(s *facts.Subject) bool {
	return !tokensOff(s) && (s.Config.PreflightImage != "" || s.Absent&facts.Config != 0)
}

func identityRemedy(s *facts.Subject, p *facts.Pod) string {
	switch {
	case s.ScopeMissing():
		return remedy.ScopeFirst
	case s.Kind == object.KindScaleSet && olderThanScope(s, p):
		return "Delete the scale set and apply it again, so that ARC registers it anew."
	case s.Flavor.ForGitHub() && s.LastingStateFile() != "":
		return "Empty " + phrase.Word(path.Dir(s.LastingStateFile())) + " on its volume and replace the pod. " +
			"The image restores the dead .runner from there (CONFIGURED_ACTIONS_RUNNER_FILES_DIR), so a new pod alone fails too."
	case s.Registration.Need == runner.NeedsNone && !s.Flavor.ForGitHub() && !s.Registers():
		return "Create a new runner on the forge, and give this one its identity."
	case s.Flavor.ForGitHub(), newPodsRegister(s):
		return remedy.ReplacePod(s, "Replace the pod, so that it registers again.", p)
	case p.Cause != facts.DeadIdentity && tokensOff(s):
		return "Remove its .runner file, give the runner a current token, and replace the pod."
	case p.Cause != facts.DeadIdentity: // the file may be valid, and then preflight would keep it
		return "Remove its .runner file and replace the pod."
	case tokensOff(s) && s.Registration.Need != runner.NeedsNone:
		return "Remove the dead .runner file, give the runner a current token, and replace the pod."
	}
	const byHand = "Remove the dead .runner file and replace the pod"
	if _, err := s.StateMountOf(s.LastingStateFile()); err != nil || !preflightAvailable(s) {
		return byHand + "."
	}
	const orAnnotate = byHand + ", or let runnergate do it by setting " + object.StateFileAnnotation
	if s.StateUncertain {
		return orAnnotate + " to its path: " + phrase.Line(s.LastingStateFile()) +
			", unless a config file or script moves it."
	}
	return orAnnotate + ".\n" + remedy.Annotation(s, object.StateFileAnnotation, s.LastingStateFile())
}
