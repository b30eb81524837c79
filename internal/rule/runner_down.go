package rule

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
	"runnergate.io/runnergate/internal/runner"
)

// RunnerDown reports a runner that should be running and is not, when no other rule says why.
var RunnerDown = &Rule{
	ID:         "runner-down",
	Action:     Report,
	Needs:      facts.Status,
	Uses:       facts.Logs | facts.Keys | facts.Refusals | facts.Listener,
	RemedyUses: facts.Forge,
	Summary:    "The runner should be running and is not, and no more specific rule says why.",
	Why: `A runner that is down only shows as jobs that wait. It is down if a pod has not been Ready for 5 minutes or
keeps restarting, a pod that it wants cannot be created or waits for one that is stuck in deletion, the kubelet keeps
rejecting or evicting its pods, its latest Jobs all failed, or KEDA reports its ScaledJob as not Ready.
An ARC scale set is also down if its listener or a sidecar is dead, its runners' pods keep failing, or its
deletion is stuck. A scale set at zero, a suspended Job, a pod that is starting and a rollout in progress are healthy.`,
	Example: `NAME       READY   STATUS             RESTARTS
runner-0   0/1     CrashLoopBackOff   1700`,
	Fix: "Remove the cause that the finding names. It has the command that shows the container's log or the pod's " +
		"events.",
	check: checkDown,
}

// checkDown tries the causes in the order in which one leads to another.
func checkDown(s *facts.Subject) []Finding {
	if !s.Metadata.Deleted.IsZero() {
		return stuckDeletion(s)
	}
	if !s.IsRunner() || s.ScopeMissing() || isOutdated(s) || stalled(s) || s.Lacks(facts.Status) {
		return nil // other rules report these, or its pods are unknown
	}
	for _, check := range []func(*facts.Subject) []Finding{
		scalerDown, listenerDown, podsRefused, podsBlocked, podsDown, jobsFail, ephemeralRunnersFail, podsMissing,
	} {
		if found := check(s); found != nil {
			return found
		}
	}
	return nil
}

func describeAdvice(target corev1.ObjectReference) string {
	return "See why in its events.\n" + remedy.Kubectl("describe", target)
}

func scalerDown(s *facts.Subject) []Finding {
	ready := s.Status.Condition("Ready")
	if s.Kind != "ScaledJob" || ready.Status != "False" || s.Status.Holds("Paused") {
		return nil
	}
	return finding("status", "KEDA reports the ScaledJob as not Ready, so it starts no runners ("+
		phrase.Word(cmp.Or(ready.Reason, "unknown"))+"): "+remedy.QuoteMessage(ready.Message),
		"Check the trigger's address and credential.", describeAdvice(s.Reference()))
}

func listenerDown(s *facts.Subject) []Finding {
	switch p := s.Listener; {
	case s.Kind != object.KindScaleSet || s.Lacks(facts.Listener):
	case p != nil && (p.Failed || s.IsDown(p)):
		problem, advice := remedy.Diagnose(s, p)
		return finding("status", "the scale set is not listening for jobs: listener pod "+
			phrase.Word(p.Reference.Name)+" "+problem, advice)
	// After a change of its spec, ARC makes the new listener only once running jobs have ended.
	case p == nil && quiet(s) && s.Capacity() > 0 && len(s.Pods) == 0:
		return finding("status", "the scale set has no listener pod, so it is given no jobs",
			"Check that ARC's controller runs, and look in its log for this scale set. It may lack a working credential.")
	}
	return nil
}

// quiet reports whether nothing has happened for so long that no pod can be on its way.
func quiet(s *facts.Subject) bool { return s.Now.Sub(s.LastChange) >= facts.DownTime }

func podsRefused(s *facts.Subject) []Finding {
	if s.Refusal == "" {
		return nil
	}
	advice := "Remove the cause. Its controller then tries again, after up to 17 minutes."
	if strings.Contains(s.Refusal, "failed calling webhook") && strings.Contains(s.Refusal, ".runnergate.io") {
		advice = "runnergate's webhook does not answer. Run runnergate doctor."
	}
	return finding("status", "its pods cannot be created (FailedCreate): "+remedy.QuoteMessage(s.Refusal), advice)
}

func podsBlocked(s *facts.Subject) []Finding {
	if cause, advice := blockedBy(s); cause != "" {
		return finding("status", cause, advice)
	}
	return nil
}

// blockedBy says how earlier pods show why the runner lacks one, or returns "".
func blockedBy(s *facts.Subject) (cause, advice string) {
	waitsForOldPod := s.Kind == object.KindStatefulSet || s.Kind == object.KindDaemonSet ||
		s.Spec.Strategy.Type == "Recreate"
	if waitsForOldPod && len(s.Stuck) > 0 && s.MissingPods() > 0 {
		problem, advice := remedy.Diagnose(s, s.Stuck[0])
		return facts.DescribePods(s.Stuck) + " " + problem, advice
	}
	if pods := s.FailingPods(); len(pods) > 0 {
		problem, advice := remedy.Rejection(pods[0])
		return "its pods keep failing: " + facts.DescribePods(pods) + " " + problem, advice
	}
	return "", ""
}

func podsDown(s *facts.Subject) []Finding {
	pods := s.PodsWhere(func(p *facts.Pod) bool { return s.IsDown(p) && !p.Failed && !explained(s, p) })
	if len(pods) == 0 && s.Kind == object.KindPod {
		pods = s.PodsWhere(func(p *facts.Pod) bool { return p.Failed && !explained(s, p) })
	}
	if len(pods) == 0 {
		return nil
	}
	problem, advice := remedy.Diagnose(s, pods[0])
	return finding("status", facts.DescribePods(pods)+" "+problem, advice)
}

// explained reports whether another rule says why the pod is down.
func explained(s *facts.Subject, p *facts.Pod) bool {
	return hasOwnRule(p.Cause) || p.KeyProblem != "" || missedItsToken(s, p)
}

func hasOwnRule(c facts.Cause) bool {
	return c == facts.DeadIdentity || c == facts.RejectedToken || c == facts.OldVersion
}

func jobsFail(s *facts.Subject) []Finding {
	pods := s.PodsWhere(func(p *facts.Pod) bool { return p.Failed })
	if !s.JobsFail() || len(pods) > 0 && explained(s, pods[0]) {
		return nil
	}
	failed, _ := s.FailedJobs()
	job := s.Jobs[slices.IndexFunc(s.Jobs, func(j facts.Job) bool { return j.Failed })]
	message := "its latest " + phrase.Count(failed, "Job") + " failed (" + phrase.Word(cmp.Or(job.Reason, "unknown")) + ")"
	if len(pods) == 0 && len(s.Replaced) > 0 {
		problem, advice := remedy.Rejection(s.Replaced[0])
		return finding("status", message+": "+facts.DescribePods(s.Replaced)+" "+problem, advice)
	}
	if len(pods) == 0 {
		return finding("status", message, describeAdvice(job.Reference))
	}
	problem, advice := remedy.Diagnose(s, pods[0])
	return finding("status", message+": "+facts.DescribePods(pods[:1])+" "+problem, advice)
}

// ephemeralRunnersFail reads status.failures, since ARC deletes a pod as soon as it has failed.
func ephemeralRunnersFail(s *facts.Subject) []Finding {
	for _, r := range s.EphemeralRunners {
		pods := s.PodsWhere(func(p *facts.Pod) bool { return p.Reference.Name == r.Metadata.Name })
		if len(r.Status.Failures) < 2 || r.Status.Phase == "Failed" || r.Status.JobID != "" ||
			len(pods) > 0 && (pods[0].Ready || explained(s, pods[0])) {
			continue
		}
		message := "the pods of EphemeralRunner " + phrase.Word(r.Metadata.Name) + " have failed " +
			phrase.Count(len(r.Status.Failures), "time")
		if said := cmp.Or(r.Status.Message, r.Status.Reason); said != "" {
			message += ": " + remedy.QuoteMessage(said)
		}
		if len(pods) == 0 {
			return finding("status", message, "ARC deletes each failed pod, so read the log of the next one while it runs.",
				remedy.Kubectl("describe", r.Reference()))
		}
		return finding("status", message, "ARC deletes each failed pod, so read the log of this one while it runs.",
			remedy.Logs(pods[0], object.ContainerStatus{Name: "runner"})+" --follow")
	}
	return nil
}

func podsMissing(s *facts.Subject) []Finding {
	// A StatefulSet makes its next pod only when the others are Ready.
	if s.MissingPods() == 0 || !quiet(s) || slices.ContainsFunc(s.Pods, (*facts.Pod).Unready) {
		return nil
	}
	return finding("status", "it lacks "+phrase.Count(s.MissingPods(), "pod")+", and none has been created for "+
		phrase.Age(s.Now, s.LastChange), "Check that its controller runs.", describeAdvice(s.Reference()))
}

// stuckDeletion reports an ARC object whose finalizers wait on GitHub. A running job may hold them up rightly.
func stuckDeletion(s *facts.Subject) []Finding {
	hasJob := slices.ContainsFunc(s.EphemeralRunners, func(r *object.Stored) bool {
		return r.Status.Phase == "Running" && r.Status.JobID != ""
	})
	// The scope may only be hidden from the credential, so a job is given time even then.
	if s.ScopeMissing() && (!hasJob || s.Now.Sub(s.Metadata.Deleted) > time.Hour) {
		return finding("metadata.finalizers", "it is stuck in deletion: ARC cannot deregister it, since "+
			s.Binding.Scope.Describe()+" is gone", "Create "+s.Binding.Scope.Describe()+" again, even empty, "+
			"and ARC finishes the deletion.", remedy.RemoveFinalizers(s))
	}
	mayHoldJob := hasJob || s.Flavor == runner.ARCLegacy && len(s.Pods) > 0
	if s.Now.Sub(s.Metadata.Deleted) < facts.DownTime || mayHoldJob {
		return nil
	}
	return finding("metadata.finalizers", "it has been stuck in deletion for "+phrase.Age(s.Now, s.Metadata.Deleted),
		"Check that ARC's controller runs, and that the repository and the credential's Secret still exist.",
		remedy.RemoveFinalizers(s))
}
