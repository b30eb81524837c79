package rule

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/utils/ptr"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
)

// EphemeralRunnerFailed reports the slots that a scale set has lost.
var EphemeralRunnerFailed = &Rule{
	ID:         "ephemeral-runner-failed",
	Action:     Report,
	Needs:      facts.Status,
	RemedyUses: facts.Forge,
	Summary:    "An ARC scale set has EphemeralRunners in the Failed phase.",
	Why: `Failed is final, and such a runner still counts towards the set's size. Once they fill minRunners or
maxRunners, jobs queue and nothing scales.`,
	Example: `NAME                 STATUS   REASON
widgets-runner-x7k   Failed   InvalidPod`,
	Fix:   "Remove the cause, then delete the failed runners, or turn on the failed-ephemeral-runners repair.",
	check: checkEphemeralRunners,
}

func checkEphemeralRunners(s *facts.Subject) []Finding {
	const maxCommands = 10
	f := Finding{Field: "status", Remedy: "Remove the cause, then delete them, and ARC makes new ones."}
	var reasons []string
	var said string
	for _, r := range s.EphemeralRunners {
		if r.Status.Phase != "Failed" {
			continue
		}
		reasons = append(reasons, phrase.Word(cmp.Or(r.Status.Reason, "unknown")))
		if r.Status.Reason != "TooManyPodFailures" { // that message comes from the pod, and may hold its log
			said = cmp.Or(said, r.Status.Message)
		}
		failed := r.Reference() // ARC has removed its pod, so it runs nothing, even if it has a job's ID
		failed.ResourceVersion = r.Metadata.ResourceVersion
		if f.Replace = append(f.Replace, failed); len(f.Replace) <= maxCommands {
			f.Remedy += "\n" + remedy.Kubectl("delete", failed)
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	// Without a limit, the set has as many slots as runners.
	slots := max(len(s.EphemeralRunners), int(s.Spec.MinRunners), int(ptr.Deref(s.Spec.MaxRunners, 0)))
	slices.Sort(reasons)
	f.Message = strconv.Itoa(len(reasons)) + " of " + phrase.Count(slots, "slot") +
		" lost to Failed EphemeralRunners (reason: " + phrase.List(slices.Compact(reasons)) + ")"
	if said != "" {
		f.Message += ": " + remedy.QuoteMessage(said)
	}
	if s.ScopeMissing() { // new ones would fail too, and ARC could not deregister the old
		f.Remedy, f.Replace = remedy.ScopeFirst, nil
	}
	return []Finding{f}
}
