package rule

import (
	"cmp"
	"slices"
	"strconv"

	"runnergate.io/runnergate/internal/runner"
)

// EphemeralRunnerFailed reports the slots that a scale set has lost.
var EphemeralRunnerFailed = &Rule{
	ID:      "ephemeral-runner-failed",
	Action:  Report,
	Needs:   Pods,
	Summary: "An ARC scale set has EphemeralRunners in the Failed phase.",
	Why:     "Failed is final, and such a runner still counts towards the set's size. Once they fill minRunners or maxRunners, jobs queue and nothing scales.",
	Example: `NAME                 STATUS   MESSAGE
widgets-runner-x7k   Failed   Pod has failed to start more than 5 times`,
	Fix:   "Remove the cause, then delete the failed runners that hold no job, or turn on the failed-ephemeral-runners repair.",
	check: checkEphemeralRunners,
}

const maxCommands = 10

func checkEphemeralRunners(s *Subject) []Finding {
	if s.Live == nil {
		return nil
	}
	var f Finding
	var failed int
	var reasons []string
	for _, r := range s.Live.EphemeralRunners {
		if r.Status.Phase != "Failed" {
			continue
		}
		failed++
		reasons = append(reasons, word(cmp.Or(r.Status.Reason, "unknown")))
		if r.Status.JobID == "" && r.Status.JobRequestID == 0 {
			idle := r.Reference()
			idle.ResourceVersion = r.Metadata.ResourceVersion // it may only be deleted as it was seen
			f.Replace = append(f.Replace, idle)
		}
	}
	if failed == 0 {
		return nil
	}
	slices.Sort(reasons)
	f.Field = "status"
	f.Message = strconv.Itoa(failed) + " of " + Count(slots(s), "slot") + " lost to Failed EphemeralRunners (reason: " + list(slices.Compact(reasons)) + ")"
	if s.Answer.missing() { // new ones would fail too, and ARC could not deregister the old
		f.Remedy, f.Replace = scopeComesFirst, nil
		return []Finding{f}
	}
	f.Remedy = "Remove the cause, then delete those that hold no job, and ARC makes new ones."
	for _, idle := range f.Replace[:min(len(f.Replace), maxCommands)] {
		f.Remedy = lines(f.Remedy, kubectl("delete", idle))
	}
	return []Finding{f}
}

// slots is the most runners that the set may have or, with no limit, as many as it has.
func slots(s *Subject) int {
	size := max(len(s.Live.EphemeralRunners), int(s.Spec.MinRunners))
	if s.Kind == runner.KindScaleSet && s.Spec.MaxRunners != nil {
		return max(size, int(*s.Spec.MaxRunners))
	}
	return size
}
