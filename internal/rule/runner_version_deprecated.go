package rule

import (
	"cmp"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
)

// RunnerVersionDeprecated warns about a runner that GitHub no longer serves.
var RunnerVersionDeprecated = &Rule{
	ID:      "runner-version-deprecated",
	Action:  Warn,
	Uses:    facts.Forge | facts.Versions | facts.Status | facts.Logs,
	Summary: "GitHub no longer accepts this version of its runner.",
	Why: `GitHub stops sending jobs to old runners, and those in containers do not update themselves. Replacing the
pods does not help, and ARC shuts the scale set down until its spec changes. The dates come from GitHub's deprecation
API, for the version in the image's tag, and the warning starts two weeks before the first of them. In a live cluster,
ARC's Outdated phase and the runner's log count too, and then the runner is reported as broken.`,
	Example: `Runner version v2.321.0 is deprecated and cannot receive messages.`,
	Fix:     "Use a current runner image.",
	check:   checkVersion,
}

func checkVersion(s *facts.Subject) []Finding {
	version, field := s.GitHubVersion()
	const advice = "Use a current runner image."
	if refused := refusedVersion(s); refused != "" {
		return []Finding{{Action: Report, Field: cmp.Or(field, "status"), Message: refused, Remedy: advice}}
	}
	message := cmp.Or(deadline(s, s.Deprecation.Runtime, "sending jobs to", version),
		deadline(s, s.Deprecation.Registration, "registering", version))
	if message == "" {
		return nil
	}
	return finding(field, message, advice)
}

func deadline(s *facts.Subject, date time.Time, what, version string) string {
	const notice = 14 * 24 * time.Hour
	if date.IsZero() || date.Sub(s.Now) > notice {
		return ""
	}
	verb := "stopped "
	if date.After(s.Now) {
		verb = "stops "
	}
	return "GitHub " + verb + what + " runner version " + version + " on " + date.UTC().Format(time.DateOnly)
}

func isOutdated(s *facts.Subject) bool {
	outdated := func(r *object.Stored) bool { return r.Status.Phase == "Outdated" }
	return s.Status != nil && s.Status.Phase == "Outdated" || slices.ContainsFunc(s.EphemeralRunners, outdated)
}

func refusedVersion(s *facts.Subject) string {
	if isOutdated(s) {
		return "ARC reports the runner as Outdated: GitHub no longer accepts its version"
	}
	if pods := s.PodsWhere(func(p *facts.Pod) bool { return p.Cause == facts.OldVersion }); len(pods) > 0 {
		return facts.DescribePods(pods) + " is refused by GitHub because its runner version is deprecated"
	}
	return ""
}
