package rule

import (
	"time"

	"runnergate.io/runnergate/internal/runner"
)

// RolloutStalled reports a runner's rollout that has stopped, and why.
var RolloutStalled = &Rule{
	ID:      "rollout-stalled",
	Action:  Report,
	Needs:   Pods,
	Summary: "A runner's rollout has stopped making progress.",
	Why: "While the old pod runs, a Deployment stays Available and nothing complains, so the change that you merged is silently not there. " +
		"A Deployment counts as stalled past its progress deadline; a StatefulSet or DaemonSet when an update has waited 10 minutes on a pod.",
	Example: `Progressing  False  ProgressDeadlineExceeded`,
	Fix:     "Remove the cause that the finding names. If an operator owns the workload, change it in that operator's resource.",
	check:   checkRollout,
}

const stallTime = 10 * time.Minute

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
	return updating && len(s.podsWhere(func(p *Pod) bool { return !p.Ready && s.Now.Sub(p.Created) > stallTime })) > 0
}

func stallCause(s *Subject) (cause, remedy string) {
	describe := lines("See the details with:", kubectl("describe", s.Reference()))
	waiting := s.podsWhere(func(p *Pod) bool { return !p.Ready })
	switch {
	case s.Live.Status.Holds("ReplicaFailure"):
		return "its pods cannot be created", lines("Look for the refusal under ReplicaFailure.", kubectl("get", s.Reference(), "-o yaml"))
	case len(waiting) == 0:
		return "its progress deadline has passed", describe
	}
	pod := waiting[0]
	describe = lines("See why in the pod's events.", kubectl("describe", pod.Reference))
	notStarted := pod.Unscheduled || pod.Waiting == "" && pod.runningSince().IsZero() || pod.Waiting == "ContainerCreating" || pod.Waiting == "PodInitializing"
	if claim := exclusiveClaim(s); notStarted && claim != "" && len(s.Live.Pods) > 1 && len(RollingClaims(s.Workload)) > 0 {
		return somePods(waiting) + " waits for the old pod's volume, as " + claim, lines(setRecreate, "To free it now:",
			kubectl("patch", s.Reference(), `--type merge -p '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'`))
	}
	switch {
	case pod.Unscheduled:
		return somePods(waiting) + " cannot be scheduled", describe
	case pod.Waiting != "":
		return somePods(waiting) + " is in " + word(pod.Waiting), describe
	}
	return somePods(waiting) + " does not become Ready", describe
}
