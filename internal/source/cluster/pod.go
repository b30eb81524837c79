package cluster

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/slim"
)

// podOf keeps what the rules read of a runner's pod.
func podOf(w *runner.Workload, status *object.Status) *facts.Pod {
	scheduled := status.Condition("PodScheduled")
	pod := &facts.Pod{
		Reference:   w.Reference(),
		Created:     w.Metadata.Created,
		Ready:       status.Holds("Ready"),
		Since:       cmp.Or(status.Condition("Ready").Since, scheduled.Since, w.Metadata.Created),
		Failed:      status.Phase == "Failed",
		Succeeded:   status.Phase == "Succeeded",
		Unscheduled: scheduled.Status == "False",
		Message:     cmp.Or(status.Message, scheduled.Message),
		Reason:      status.Reason,
		Disposable:  isDisposable(w),
		Node:        w.Spec.NodeName,
		NodeLost:    isNodeLost(status),
		Revision:    w.Metadata.Labels.Revision,
		Deleted:     w.Metadata.Deleted,
	}
	pod.Reference.ResourceVersion = w.Metadata.ResourceVersion // a repair may only delete it as it was seen
	if w.Flavor == runner.ARCLegacy {
		pod.TokenExpires, _ = time.Parse(time.RFC3339, w.Metadata.Annotations[object.ARCTokenExpiryAnnotation])
	}
	if key := w.Registration.Slot.SecretKey(); key.Name == scope.SecretName {
		pod.Key = key.Key
	}
	for i, c := range slices.Concat(status.InitContainers, status.Containers) {
		c.Init = i < len(status.InitContainers)
		addContainer(pod, w, c)
	}
	pod.DeadSidecar = w.Pod.RestartPolicy == "Never" && pod.Running() &&
		slices.ContainsFunc(pod.Others, func(c object.ContainerStatus) bool {
			return !c.Init && c.State.Terminated != nil && !c.Completed()
		})
	return pod
}

// isNodeLost recognises the mark of the node controller, which changes the Ready condition and nothing else.
// The kubelet gives a reason of its own whenever it makes a pod not Ready.
func isNodeLost(status *object.Status) bool {
	ready := status.Condition("Ready")
	return ready.Status == "False" && (ready.Reason == "" || ready.Reason == "NodeNotReady") &&
		len(status.Containers) > 0 &&
		!slices.ContainsFunc(status.Containers, func(c object.ContainerStatus) bool { return !c.Ready }) &&
		!slices.ContainsFunc(status.InitContainers, func(c object.ContainerStatus) bool {
			return !c.Ready && !c.Completed()
		})
}

func addContainer(pod *facts.Pod, w *runner.Workload, c object.ContainerStatus) {
	if c.State.Waiting != nil {
		pod.Waiting = cmp.Or(pod.Waiting, c.State.Waiting.Reason)
	}
	pod.Started = pod.Started || c.State.Running != nil || c.State.Terminated != nil || c.Restarts > 0
	if slot := w.Registration.Slot; slot.Found() && slot.Name == c.Name {
		pod.HasToken = c.State.Running != nil || slot.Init && c.Completed()
	}
	runners := w.RunnerContainers()
	if len(runners) == 0 || slices.ContainsFunc(runners, func(r object.Placed) bool { return r.Name == c.Name }) {
		pod.Containers = append(pod.Containers, c)
		return
	}
	if !c.Ready || c.Restarts > 0 {
		pod.Others = append(pod.Others, c)
	}
	if !c.Init && c.State.Running != nil {
		pod.Sidecar = cmp.Or(pod.Sidecar, c.Name)
	}
}

// replacers make a new pod for one that is deleted. A Job would count the deletion as a failure.
var replacers = []string{object.KindReplicaSet, object.KindStatefulSet, object.KindDaemonSet, "Runner"}

func isDisposable(pod *runner.Workload) bool {
	owner := pod.Metadata.Controller()
	return owner != nil && object.KindOf(owner.APIVersion, owner.Kind) != nil && slices.Contains(replacers, owner.Kind) &&
		!slices.ContainsFunc(pod.Pod.Volumes, func(v object.Volume) bool { return v.Ephemeral != nil })
}

func sortPods(pods []*facts.Pod) {
	slices.SortStableFunc(pods, func(a, b *facts.Pod) int { return b.Created.Compare(a.Created) })
}

// currentPods puts the newest first, and leaves out finished pods that a Ready pod has followed.
func currentPods(pods []*facts.Pod) []*facts.Pod {
	sortPods(pods)
	ready := slices.IndexFunc(pods, func(p *facts.Pod) bool { return p.Ready })
	if ready < 0 {
		return pods
	}
	since := pods[ready].Created
	return slices.DeleteFunc(pods, func(p *facts.Pod) bool { return (p.Failed || p.Succeeded) && !p.Created.After(since) })
}

// TokenRefsOf returns what the token sweep reads of a pod, or nil if the pod uses no key of the token Secret.
func TokenRefsOf(pod *corev1.Pod) *facts.TokenRefs {
	declared := pod.Annotations[object.ScopeAnnotation]
	if declared == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	p := &facts.TokenRefs{Scope: slim.Shared(declared)}
	p.Ready = slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, env := range container.Env {
			if from := env.ValueFrom; from != nil && from.SecretKeyRef != nil && from.SecretKeyRef.Name == scope.SecretName {
				p.Keys = append(p.Keys, slim.Shared(from.SecretKeyRef.Key))
			}
		}
	}
	return p
}
