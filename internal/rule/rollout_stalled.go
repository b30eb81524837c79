package rule

import (
	"cmp"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
)

// RolloutStalled reports a runner's rollout that has stopped, and why.
var RolloutStalled = &Rule{
	ID:         "rollout-stalled",
	Action:     Report,
	Needs:      facts.Status,
	RemedyUses: facts.Claims | facts.Logs | facts.Refusals,
	Summary:    "A runner's rollout has stopped making progress.",
	Why: `While the old pod runs, a Deployment stays Available and nothing complains, so the change that you merged is
silently not there. A Deployment counts as stalled past its progress deadline; a StatefulSet or DaemonSet when an
update has waited 10 minutes on a pod.`,
	Example: `Progressing  False  ProgressDeadlineExceeded`,
	Fix: `Remove the cause that the finding names. If an operator owns the workload, change it in that operator's
resource.`,
	check: checkRollout,
}

func checkRollout(s *facts.Subject) []Finding {
	if !stalled(s) {
		return nil
	}
	cause, advice := stallCause(s)
	if s.Manager != "" {
		cause += " (managed by " + s.Manager + ")"
		advice += "\nMake the change in " + s.Manager + ", or it may be undone."
	}
	return finding("status", "the rollout has stalled: "+cause, advice)
}

func stalled(s *facts.Subject) bool {
	const stallTime, crashLoop = 10 * time.Minute, 3
	var updating bool
	switch s.Kind {
	case object.KindDeployment:
		return s.Status.Condition("Progressing").Reason == "ProgressDeadlineExceeded"
	case object.KindStatefulSet:
		updating = s.Status.UpdateRevision != s.Status.CurrentRevision
	case object.KindDaemonSet:
		updating = s.Status.UpdatedScheduled < s.Status.DesiredScheduled
	}
	return updating && s.Spec.UpdateStrategy.Type != "OnDelete" && slices.ContainsFunc(s.Pods, func(p *facts.Pod) bool {
		// With no readiness probe, a crash loop is Ready for a moment at each restart.
		if slices.ContainsFunc(p.Containers, func(c object.ContainerStatus) bool { return c.Restarts >= crashLoop }) {
			return (!p.Ready || s.Now.Sub(p.RunningSince()) < facts.RecoveryTime) && s.Now.Sub(p.Created) > stallTime
		}
		return !p.Ready && s.Now.Sub(p.Since) > stallTime
	})
}

func stallCause(s *facts.Subject) (cause, advice string) {
	waiting := s.PodsWhere(func(p *facts.Pod) bool { return !p.Ready || s.IsDown(p) })
	cause, advice = blockedBy(s)
	switch failure := s.Status.Condition("ReplicaFailure"); {
	case failure.Status == "True":
		return "its pods cannot be created: " + remedy.QuoteMessage(failure.Message),
			"Look for the refusal under ReplicaFailure.\n" + remedy.Kubectl("get", s.Reference(), "-o yaml")
	case cause != "":
		return cause, advice
	case len(waiting) == 0:
		return "its progress deadline has passed", describeAdvice(s.Reference())
	}
	pod, who := waiting[0], facts.DescribePods(waiting)
	if claim := blockingClaim(s, pod); claim != "" {
		const patch = `--type merge -p '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'`
		return who + " waits for the old pod's volume, as " + claim, phrase.Lines(remedy.Recreate(s),
			"To free it now, which stops the old pod and any job on it:", remedy.Kubectl("patch", s.Reference(), patch))
	}
	problem, advice := remedy.Diagnose(s, pod)
	return who + " " + problem, advice
}

// blockingClaim describes a claim that keeps a new pod from starting beside the old one, or returns "".
func blockingClaim(s *facts.Subject, p *facts.Pod) string {
	awaitsVolumes := !p.Started && slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, p.Waiting)
	if surging := len(s.Pods) > int(s.Capacity()); !surging || !awaitsVolumes {
		return ""
	}
	onePod, oneNode, _ := s.ExclusiveClaims()
	if p.Unscheduled { // the scheduler ignores ReadWriteOnce
		return onePod
	}
	return cmp.Or(onePod, oneNode)
}
