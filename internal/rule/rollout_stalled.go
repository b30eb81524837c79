package rule

import (
	"cmp"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/runner"
)

// RolloutStalled reports a runner's rollout that has stopped, and why.
var RolloutStalled = &Rule{
	ID:      "rollout-stalled",
	Action:  Report,
	Needs:   Pods | Logs, // a crash-looping pod is Ready now and then, which must not end the finding
	Summary: "A runner's rollout has stopped making progress.",
	Why: "While the old pod runs, a Deployment stays Available and nothing complains, so the change that you merged is silently not there. " +
		"A Deployment counts as stalled past its progress deadline; a StatefulSet or DaemonSet when an update has waited 10 minutes on a pod.",
	Example: `Progressing  False  ProgressDeadlineExceeded`,
	Fix:     "Remove the cause that the finding names. If an operator owns the workload, change it in that operator's resource.",
	check:   checkRollout,
}

const (
	stallTime = 10 * time.Minute
	crashLoop = 3 // restarts
)

func checkRollout(s *Subject) []Finding {
	if s.Live == nil || !stalled(s) {
		return nil
	}
	cause, remedy := stallCause(s)
	message := "the rollout has stalled: " + cause
	if manager := s.Live.Manager; manager != "" {
		message += " (managed by " + manager + ")"
		remedy = lines(remedy, "Make the change in "+manager+", or it may be undone.")
	}
	return []Finding{{Field: "status", Message: message, Remedy: remedy}}
}

func stalled(s *Subject) bool {
	status := s.Live.Status
	var updating bool
	switch s.Kind {
	case runner.KindDeployment:
		return status.Condition("Progressing").Reason == "ProgressDeadlineExceeded"
	case runner.KindStatefulSet:
		updating = status.UpdateRevision != status.CurrentRevision
	case runner.KindDaemonSet:
		updating = status.UpdatedScheduled < status.DesiredScheduled
	}
	return updating && s.Spec.UpdateStrategy.Type != "OnDelete" && len(s.podsWhere(s.holdsUpRollout)) > 0
}

func (s *Subject) holdsUpRollout(p *Pod) bool {
	since := p.Since
	// With no readiness probe, a crash loop is Ready for a moment at each turn.
	if slices.ContainsFunc(p.Containers, func(c runner.ContainerStatus) bool { return c.Restarts >= crashLoop }) {
		since = p.Created
	}
	return !p.Ready && s.Now.Sub(since) > stallTime
}

func stallCause(s *Subject) (cause, remedy string) {
	waiting := s.podsWhere(func(p *Pod) bool { return !p.Ready })
	switch {
	case s.Live.Status.Holds("ReplicaFailure"):
		return "its pods cannot be created", lines("Look for the refusal under ReplicaFailure.", kubectl("get", s.Reference(), "-o yaml"))
	case len(waiting) == 0:
		return "its progress deadline has passed", lines("See why in its events.", kubectl("describe", s.Reference()))
	}
	pod, who := waiting[0], somePods(waiting)
	describe := lines("See why in the pod's events.", kubectl("describe", pod.Reference))
	switch claim := blockingClaim(s, pod); {
	case claim != "":
		return who + " waits for the old pod's volume, as " + claim, lines(setRecreate, "To free it now, which stops the old pod and any job on it:",
			kubectl("patch", s.Reference(), `--type merge -p '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'`))
	case pod.Unscheduled:
		return who + " cannot be scheduled", describe
	case pod.Waiting != "":
		return who + " is in " + word(pod.Waiting), describe
	}
	return who + " does not become Ready", describe
}

// blockingClaim describes a claim that keeps a new pod from starting beside the old one, or returns "".
func blockingClaim(s *Subject, p *Pod) string {
	surging := len(s.Live.Pods) > int(s.Capacity())
	awaitsVolumes := !p.Started && slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, p.Waiting)
	if !surging || !awaitsVolumes || len(RollingClaims(s.Workload)) == 0 {
		return ""
	}
	onePod, oneNode, _ := exclusiveClaims(s)
	if p.Unscheduled { // the scheduler pays no heed to ReadWriteOnce
		return onePod
	}
	return cmp.Or(onePod, oneNode)
}
