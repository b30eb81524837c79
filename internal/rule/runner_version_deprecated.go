package rule

import (
	"slices"

	"runnergate.io/runnergate/internal/runner"
)

// RunnerVersionDeprecated points out a runner that GitHub no longer serves.
var RunnerVersionDeprecated = &Rule{
	ID:      "runner-version-deprecated",
	Action:  Warn,
	Needs:   Pods | Logs,
	Summary: "GitHub no longer accepts this version of its runner.",
	Why: "GitHub stops sending jobs to old runners, and those in containers do not update themselves. " +
		"Replacing the pods does not help, and ARC shuts the scale set down until its spec changes.",
	Example: `Runner version v2.321.0 is deprecated and cannot receive messages.`,
	Fix:     "Use a current runner image.",
	check:   checkVersion,
}

const outdatedPhase = "Outdated"

func checkVersion(s *Subject) []Finding {
	message := refusedVersion(s)
	if message == "" {
		return nil
	}
	_, field := s.GitHubVersion()
	return []Finding{{Field: field, Message: message, Remedy: "Use a current runner image."}}
}

func refusedVersion(s *Subject) string {
	if s.Live == nil {
		return ""
	}
	outdated := func(r *runner.Stored) bool { return r.Status.Phase == outdatedPhase }
	if s.Flavor.IsARC() && (s.Live.Status.Phase == outdatedPhase || slices.ContainsFunc(s.Live.EphemeralRunners, outdated)) {
		return "ARC reports the runner as Outdated: GitHub no longer accepts its version"
	}
	if pods := s.podsWhere(func(p *Pod) bool { return p.Cause == OldVersion }); len(pods) > 0 {
		return somePods(pods) + " is refused by GitHub because its runner version is deprecated"
	}
	return ""
}
