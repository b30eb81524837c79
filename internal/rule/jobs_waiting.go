package rule

import (
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/phrase"
)

// JobsWaiting reports jobs of the runner's scope that nothing takes.
var JobsWaiting = &Rule{
	ID:      "jobs-waiting",
	Action:  Report,
	Needs:   facts.Status | facts.Config | facts.Forge | facts.Queue,
	Summary: "Jobs of the runner's scope have been queued for 10 minutes.",
	Why: `Gitea and Forgejo keep a job queued for as long as no runner with its labels is free, and report nothing.
If no runner that runnergate can see has the labels, and no KEDA trigger names them, it only warns: a runner of a higher
level, or one that scales from zero, may be out of its sight.`,
	Example: `Waiting for a runner with the label arm64`,
	Fix:     "Correct the workflow's runs-on, give a runner those labels, or add runners.",
	check:   checkQueue,
}

func checkQueue(s *facts.Subject) []Finding {
	if len(s.Waiting) == 0 || s.Lacks(facts.Queue) {
		return nil
	}
	f := Finding{Action: Warn, Field: "status",
		Remedy: "Add runners, or raise their capacity. Each one with the labels is busy."}
	var unserved []string
	for _, job := range s.Waiting {
		offers := func(o facts.Offer) bool {
			return !slices.ContainsFunc(job.Labels, func(label string) bool { return !slices.Contains(o.Labels, label) })
		}
		if slices.ContainsFunc(s.Offered, offers) {
			f.Action = Report
		}
		if !slices.ContainsFunc(s.Offered, func(o facts.Offer) bool { return o.Online && offers(o) }) {
			unserved = append(unserved, phrase.Quote(strings.Join(job.Labels, ", ")))
		}
	}
	f.Message = s.Binding.Scope.Describe() + " has " + phrase.Count(len(s.Waiting), "queued job") + ", the oldest from " +
		phrase.Age(s.Now, s.Waiting[0].Created) + " ago"
	if slices.Sort(unserved); len(unserved) > 0 {
		const maxListed = 5
		unserved = slices.Compact(unserved)
		f.Message += ", and no online runner offers " + phrase.List(unserved[:min(len(unserved), maxListed)])
		f.Remedy = "Correct the workflow's runs-on, or start a runner with those labels."
	}
	return []Finding{f}
}
