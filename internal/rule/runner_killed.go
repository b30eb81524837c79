package rule

import (
	"slices"
	"strings"
	"time"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
)

// RunnerKilled warns about a pod that was killed for lack of memory or disk.
var RunnerKilled = &Rule{
	ID:      "runner-killed",
	Action:  Warn,
	Needs:   facts.Status,
	Uses:    facts.Evictions,
	Summary: "A pod of the runner was OOM-killed or evicted in the last hour.",
	Why: `The runner comes back and looks healthy, and its users see only a job that was cancelled or that lost its
runner.`,
	Example: `Last State:  Terminated
  Reason:    OOMKilled`,
	Fix:   "Raise the container's memory limit, or request the memory and ephemeral-storage that its jobs use.",
	check: checkKilled,
}

func checkKilled(s *facts.Subject) []Finding {
	kills := slices.DeleteFunc(slices.Clone(s.Kills), func(k facts.Kill) bool { return s.Now.Sub(k.At) > time.Hour })
	if len(kills) == 0 {
		return nil
	}
	k := slices.MaxFunc(kills, func(a, b facts.Kill) int { return a.At.Compare(b.At) })
	when := " " + phrase.Age(s.Now, k.At) + " ago"
	if len(kills) > 1 {
		when += " (" + phrase.Count(len(kills), "kill") + " in the last hour)"
	}
	if k.Container != "" {
		return finding("status", "container "+phrase.Word(k.Container)+" of pod "+phrase.Word(k.Pod)+" was OOMKilled"+when,
			"Raise the container's memory limit and request, or run fewer jobs at once.")
	}
	advice := "Request the memory and ephemeral-storage that its jobs use, so that the pod gets a node with room."
	if strings.Contains(k.Message, "exceed") && strings.Contains(k.Message, "limit") {
		advice = "Raise the ephemeral-storage limit or the volume's sizeLimit, or have jobs and Docker clean up."
	}
	return finding("status", "pod "+phrase.Word(k.Pod)+" was Evicted"+when+": "+remedy.QuoteMessage(k.Message), advice)
}
