package remedy

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/runner"
)

const maxMessage = 400

// QuoteMessage shows what the scheduler, the kubelet or the API server said. It is never used for a log.
func QuoteMessage(text string) string {
	return strconv.Quote(phrase.Truncate(strings.TrimSpace(text), maxMessage))
}

// Diagnose says what is wrong with a pod that is not working, in a clause that follows its name, and where to look.
func Diagnose(s *facts.Subject, p *facts.Pod) (problem, advice string) {
	if p.IsStuck(s.Now) || p.NodeLost {
		return diagnoseNode(s, p)
	}
	problem, advice = diagnoseContainers(s, p)
	switch {
	case keepsOldTemplate(s, p):
		advice = phrase.Lines("Delete the pod: it has an earlier template, and a StatefulSet may not replace a pod "+
			"that is not Ready.", Kubectl("delete", p.Reference))
	case !p.Started && !p.Failed && len(s.Stuck) > 0 && len(s.ClaimNames()) > 0:
		old := s.Stuck[0]
		advice += "\nPod " + phrase.Word(old.Reference.Name) + " is stuck in deletion" + onNode(old) +
			", and may still hold its volume."
	}
	return problem, advice
}

// keepsOldTemplate reports whether a StatefulSet's pod holds no job, and would come back with another template.
func keepsOldTemplate(s *facts.Subject, p *facts.Pod) bool {
	rolling := s.Spec.UpdateStrategy.RollingUpdate
	return s.Kind == object.KindStatefulSet && p.Disposable && !p.Running() &&
		(rolling == nil || rolling.Partition == 0) && s.Status.ObservedGeneration >= s.Metadata.Generation &&
		p.Revision != "" && p.Revision != s.Status.UpdateRevision
}

func onNode(p *facts.Pod) string {
	if p.Node == "" {
		return ""
	}
	return " on node " + phrase.Word(p.Node)
}

// diagnoseNode is for a pod that is stuck in deletion, or whose node is lost. Its containers do not show why.
func diagnoseNode(s *facts.Subject, p *facts.Pod) (problem, advice string) {
	problem, advice = "is stuck in deletion"+onNode(p), "Check the pod's node, events and finalizers."
	switch {
	case p.NodeLost:
		if p.Deleted.IsZero() {
			problem = "is not Ready" + onNode(p)
		}
		problem += ": the node seems to be down"
		advice = "Bring the node back or, once you are sure that the machine is off, remove it from the cluster."
	case !p.Overdue(s.Now):
		problem = "has not been Ready for " + phrase.Age(s.Now, p.Since) + ", and is still being deleted" + onNode(p)
	}
	var describeNode string
	if p.Node != "" {
		describeNode = Kubectl("describe", corev1.ObjectReference{Kind: "Node", Name: p.Node})
	}
	return problem, phrase.Lines(advice,
		"Do not force the pod's deletion: if it still runs, two pods could write to one volume.",
		describeNode, Kubectl("describe", p.Reference))
}

// Rejection is Diagnose for a pod that the kubelet rejected or evicted, and that may be gone.
func Rejection(p *facts.Pod) (problem, advice string) {
	return "failed with " + phrase.Word(p.Reason) + onNode(p) + said(p.Message),
		"Remove the cause that the kubelet gives, in the pod template or on the node."
}

func diagnoseContainers(s *facts.Subject, p *facts.Pod) (problem, advice string) {
	describe := "See why in the pod's events.\n" + Kubectl("describe", p.Reference)
	c, found := firstFailing(s, p)
	switch {
	case p.Unscheduled:
		return "cannot be scheduled" + said(p.Message), describe
	case !found && p.Failed:
		return "has failed" + said(p.Message), describe
	case !found && p.Waiting != "":
		return diagnoseWaiting(p, describe)
	case !found:
		return "does not become Ready" + said(p.Message), describe
	}
	container, end := "container "+phrase.Word(c.Name), c.LastEnd()
	if waiting := c.State.Waiting; waiting != nil && waiting.Reason != "CrashLoopBackOff" {
		return "is in " + phrase.Word(waiting.Reason) + " for " + container + said(waiting.Message), describe
	}
	if len(s.Jobs) > 0 && c.Completed() && slices.Contains(p.Containers, c) && p.Sidecar != "" && !p.Running() {
		sidecar := "container " + phrase.Word(p.Sidecar)
		return "cannot finish: " + sidecar + " still runs after the runner has exited with code 0",
			"Move " + sidecar + " to initContainers with restartPolicy: Always, so that it stops when the runner exits."
	}
	problem = "has a " + container + " that exited"
	if c.Restarts > 0 {
		if problem = "keeps restarting: "; c.State.Waiting != nil {
			problem = "is in CrashLoopBackOff: "
		}
		problem += container + " has restarted " + phrase.Count(int(c.Restarts), "time")
		if end != nil {
			problem += ", and last exited"
		}
	}
	if end != nil {
		problem += " with code " + strconv.Itoa(int(end.ExitCode))
		if end.Reason != "" {
			problem += " (" + phrase.Word(end.Reason) + ")"
		}
	}
	return problem, phrase.Lines(causeAdvice[p.Cause], "Read the container's log.", Logs(p, c))
}

func diagnoseWaiting(p *facts.Pod, describe string) (problem, advice string) {
	for _, c := range slices.Backward(slices.Concat(p.Others, p.Containers)) { // earlier ones may be sidecars
		if c.Init && c.State.Running != nil && !c.Ready {
			return "is in " + phrase.Word(p.Waiting) + ", waiting for init container " + phrase.Word(c.Name),
				phrase.Lines("Read the container's log.", Logs(p, object.ContainerStatus{Name: c.Name}))
		}
	}
	return "is in " + phrase.Word(p.Waiting), describe
}

var causeAdvice = map[facts.Cause]string{
	facts.AlreadyConfigured: "The runner is already configured: it finds the files of its last run, and refuses to " +
		"register again. Replace the pod, and have its script skip config.sh or remove those files when it restarts.",
	facts.ForgeUnreachable: "It cannot reach the forge. Check the forge, and the runner's URL, DNS and network policies.",
	facts.ScaleSetGone: "GitHub no longer knows the scale set. Delete it and apply it again, so that ARC " +
		"registers it anew.",
}

func said(message string) string {
	if message == "" {
		return ""
	}
	return ": " + QuoteMessage(message)
}

// firstFailing returns the container that is most likely the first cause.
func firstFailing(s *facts.Subject, p *facts.Pod) (object.ContainerStatus, bool) {
	// A runner also fails when the Docker daemon beside it does, so the other containers come first.
	all := slices.Concat(p.Others, p.Containers)
	for _, fails := range []func(object.ContainerStatus) bool{
		func(c object.ContainerStatus) bool {
			w := c.State.Waiting
			return w != nil && w.Reason != "PodInitializing" && w.Reason != "ContainerCreating" && w.Reason != ""
		},
		func(c object.ContainerStatus) bool { return s.KeepsRestarting(p, c) },
		func(c object.ContainerStatus) bool { // a finished pod's sidecars are killed, which is no cause
			isRunner := slices.Contains(p.Containers, c)
			return c.State.Terminated != nil && !c.Completed() && (isRunner || !p.Failed)
		},
		func(c object.ContainerStatus) bool { return c.State.Terminated != nil && !c.Completed() },
		func(c object.ContainerStatus) bool { return c.Completed() && !c.Init },
	} {
		if i := slices.IndexFunc(all, fails); i >= 0 {
			return all[i], true
		}
	}
	return object.ContainerStatus{}, false
}

// Logs returns the command that shows a container's last complete run or, if there is none, its current one.
func Logs(p *facts.Pod, c object.ContainerStatus) string {
	command := "  kubectl -n " + phrase.Word(p.Reference.Namespace) + " logs " + phrase.Word(p.Reference.Name) +
		" -c " + phrase.Word(c.Name)
	if c.State.Terminated == nil && c.LastState.Terminated != nil {
		command += " --previous"
	}
	return command
}

// FinishJobs says what lets a runner of that flavor finish its job when its pod is stopped.
func FinishJobs(s *facts.Subject) string {
	const grace = "Set terminationGracePeriodSeconds to the length of your longest job, and "
	hasImage := func(name string) bool {
		return slices.ContainsFunc(s.RunnerContainers(), func(c object.Placed) bool {
			return strings.Contains(c.Image, name)
		})
	}
	switch {
	case hasImage("vegardit/gitea-act-runner"):
		return grace + "GITEA_RUNNER_SHUTDOWN_TIMEOUT to the same, such as 1h."
	case hasImage("summerwind/actions-runner"):
		return grace + "RUNNER_GRACEFUL_STOP_TIMEOUT to a little less, in seconds."
	case s.Flavor.ForGitHub():
		return grace + "add a preStop hook that waits while Runner.Worker runs, as GitHub's runner cancels its job on " +
			"SIGTERM. A script must exec run.sh, with RUNNER_MANUALLY_TRAP_SIG=1, or each stop takes the whole period."
	case s.Flavor == runner.Custom:
		return grace + "have the runner finish its job on SIGTERM (Gitea, Forgejo: runner.shutdown_timeout)."
	}
	return grace + "runner.shutdown_timeout in the runner's config file to the same, such as 1h.\n" +
		"Gitea's image reads the file that CONFIG_FILE names, and the program the one after --config. " +
		"A script must start the daemon with exec, or the signal does not reach it."
}
