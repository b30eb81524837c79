package rule

import (
	"cmp"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/runner"
)

// RunnerVersionDeprecated points out a runner that GitHub no longer serves.
var RunnerVersionDeprecated = &Rule{
	ID:      "runner-version-deprecated",
	Action:  Warn,
	Needs:   Forge | Versions | Pods | Logs,
	Summary: "GitHub no longer accepts this version of its runner.",
	Why: "GitHub stops sending jobs to old runners, and those in containers do not update themselves. " +
		"Replacing the pods does not help, and ARC shuts the scale set down until its spec changes. " +
		"The dates come from GitHub's deprecation API, for the version in the image's tag, and the warning starts two weeks before the first of them. " +
		"In a live cluster, ARC's Outdated phase and the runner's log count too.",
	Example: `Runner version v2.321.0 is deprecated and cannot receive messages.`,
	Fix:     "Use a current runner image.",
	check:   checkVersion,
}

const (
	outdatedPhase = "Outdated"
	// notice is how long before GitHub's own date the warning starts.
	notice = 14 * 24 * time.Hour
)

func checkVersion(s *Subject) []Finding {
	version, field := s.GitHubVersion()
	message := cmp.Or(refusedVersion(s),
		deadline(s, s.Deprecation.Runtime, "sending jobs to", version), deadline(s, s.Deprecation.Registration, "registering", version))
	if message == "" {
		return nil
	}
	return []Finding{{Field: field, Message: message, Remedy: "Use a current runner image."}}
}

func deadline(s *Subject, date time.Time, what, version string) string {
	if date.IsZero() || date.Sub(s.Now) > notice {
		return ""
	}
	verb := "stopped "
	if date.After(s.Now) {
		verb = "stops "
	}
	return "GitHub " + verb + what + " runner version " + version + " on " + date.UTC().Format(time.DateOnly)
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
