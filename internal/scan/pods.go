package scan

import (
	"cmp"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// podOf keeps what the rules read of a runner's pod.
func podOf(w *runner.Workload, status *runner.Status) *rule.Pod {
	pod := &rule.Pod{
		Reference:   w.Reference(),
		Created:     w.Metadata.Created,
		Ready:       status.Holds("Ready"),
		Since:       cmp.Or(status.Condition("Ready").Since, w.Metadata.Created),
		Failed:      status.Phase == "Failed",
		Unscheduled: status.Condition("PodScheduled").Status == "False",
		Disposable:  isDisposable(w),
	}
	pod.Reference.ResourceVersion = w.Metadata.ResourceVersion // a repair may only delete it as it was seen
	if w.Flavor == runner.ARCLegacy {
		pod.TokenExpires, _ = time.Parse(time.RFC3339, w.Metadata.Annotations[runner.ARCTokenExpiryAnnotation]) // zero without one
	}
	slot := w.Registration.Slot
	if slot.Found() && slot.Sets(slot.Env) {
		if key := slot.Container.Env[slot.EnvIndex(slot.Env)].SecretKey(); key.Name == scope.SecretName {
			pod.Key = key.Key
		}
	}
	runners := w.RunnerContainers()
	for _, c := range slices.Concat(status.InitContainers, status.Containers) {
		if c.State.Waiting != nil {
			pod.Waiting = cmp.Or(pod.Waiting, c.State.Waiting.Reason)
		}
		pod.Started = pod.Started || c.State.Running != nil || c.State.Terminated != nil || c.Restarts > 0
		if slot.Found() && slot.Name == c.Name {
			pod.HasToken = c.State.Running != nil || slot.Init && rule.Completed(c)
		}
		if len(runners) == 0 || slices.ContainsFunc(runners, func(r runner.Placed) bool { return r.Name == c.Name }) {
			pod.Containers = append(pod.Containers, c)
		}
	}
	return pod
}

// replacers make a new pod for one that is deleted. A Job would count it as a
// failure, and nothing is known of other controllers.
var replacers = []string{runner.KindReplicaSet, runner.KindStatefulSet, runner.KindDaemonSet, "Runner"}

func isDisposable(pod *runner.Workload) bool {
	owner := pod.Metadata.Controller()
	ownsClaim := func(v runner.Volume) bool { return v.Ephemeral != nil } // which would go with the pod
	return owner != nil && runner.KindOf(owner.APIVersion, owner.Kind) != nil && slices.Contains(replacers, owner.Kind) &&
		!slices.ContainsFunc(pod.Pod.Volumes, ownsClaim)
}

// currentPods puts the newest first, and leaves out failed attempts that a Ready pod has followed.
func currentPods(pods []*rule.Pod) []*rule.Pod {
	slices.SortStableFunc(pods, func(a, b *rule.Pod) int { return b.Created.Compare(a.Created) })
	ready := slices.IndexFunc(pods, func(p *rule.Pod) bool { return p.Ready })
	if ready < 0 {
		return pods
	}
	since := pods[ready].Created
	return slices.DeleteFunc(pods, func(p *rule.Pod) bool { return p.Failed && !p.Created.After(since) })
}
