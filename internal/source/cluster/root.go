package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

// Root is an object that someone applied, with what its controllers made of it.
type Root struct {
	*runner.Workload // nil if there is nothing to judge
	facts.Live
	// earlierOwners are ARC's runner objects that name another scope than the root. Their pods name none.
	earlierOwners []types.UID
}

// add records one of the root's children, or the root itself. Owners come before their children.
func (r *Root) add(stored *object.Stored, now time.Time) {
	m := &stored.Metadata
	r.LastChange = later(r.LastChange, later(m.Created, m.Deleted))
	deleted := !m.Deleted.IsZero()
	switch stored.Kind {
	case object.KindPod:
		r.addPod(stored, now)
		return
	case object.KindEphemeralRunner:
		if !deleted || !r.Metadata.Deleted.IsZero() {
			r.EphemeralRunners = append(r.EphemeralRunners, stored)
		}
	case object.KindJob:
		failure := stored.Status.Condition("Failed")
		if !deleted {
			r.Jobs = append(r.Jobs, facts.Job{
				Reference: stored.Reference(), Created: m.Created, Suspended: stored.Capacity() == 0,
				Finished: stored.Finished(), Failed: failure.Status == "True", Reason: failure.Reason,
			})
		}
	}
	if (stored.Kind == object.KindEphemeralRunner || stored.Kind == "Runner") &&
		r.namedOtherScope(runner.Read(&stored.Object)) {
		r.earlierOwners = append(r.earlierOwners, m.UID)
	}
	if stored.Kind != object.KindReplicaSet && !stored.Finished() {
		r.Controllers = append(r.Controllers, stored.Reference())
	}
}

// namedOtherScope reports whether a child shows that the root's scope or forge has changed since the child was made.
func (r *Root) namedOtherScope(child *runner.Workload) bool {
	if differ(child.Forge.Address.String(), r.Forge.Address.String()) || differ(child.ForgeName(), r.ForgeName()) {
		return true
	}
	if is, declared := r.Annotations.Get(object.ScopeAnnotation); declared && !r.Flavor.IsARC() {
		if was, _ := child.Annotations.Get(object.ScopeAnnotation); was != "" || child.Written.Text == "" {
			return !strings.EqualFold(was, is)
		}
	}
	return differ(child.Written.Text, r.Written.Text)
}

// differ reports whether two names are both given, and are not the same.
func differ(was, is string) bool { return was != "" && is != "" && !strings.EqualFold(was, is) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (r *Root) addPod(stored *object.Stored, now time.Time) {
	w, status := r.Workload, &stored.Status
	if stored.Metadata.UID != r.Metadata.UID {
		w = runner.Read(&stored.Object)
	}
	pod, owner := podOf(w, status), stored.Metadata.Controller()
	pod.EarlierScope = r.namedOtherScope(w) || owner != nil && slices.Contains(r.earlierOwners, owner.UID)
	for _, c := range pod.AllContainers() {
		if end := c.LastEnd(); end != nil {
			r.LastChange = later(r.LastChange, end.FinishedAt)
			if end.Reason == "OOMKilled" {
				at := cmp.Or(end.FinishedAt, pod.Since)
				r.Kills = append(r.Kills, facts.Kill{Pod: pod.Reference.Name, Container: c.Name, At: at})
			}
		}
	}
	if status.Reason == "Evicted" {
		at := cmp.Or(status.Condition("DisruptionTarget").Since, pod.Since)
		r.Kills = append(r.Kills, facts.Kill{Pod: pod.Reference.Name, Message: status.Message, At: at})
	}
	if pod.IsStuck(now) {
		r.Stuck = append(r.Stuck, pod)
	}
	switch deleted := !pod.Deleted.IsZero(); {
	case deleted && !pod.Overdue(now):
		r.StoppingPods++
	case deleted && r.Kind != object.KindStatefulSet: // its controller no longer counts it
	case r.isOfEarlierJob(owner):
	case pod.Failed && pod.Reason != "" && r.Kind != object.KindPod:
		r.Replaced = append(r.Replaced, pod)
	default:
		r.Pods = append(r.Pods, pod)
	}
}

// isOfEarlierJob reports whether an owner is a finished Job, other than the last one to finish.
func (r *Root) isOfEarlierJob(owner *object.Owner) bool {
	if owner == nil || owner.Kind != object.KindJob {
		return false
	}
	r.sortJobs()
	own := slices.IndexFunc(r.Jobs, func(j facts.Job) bool { return j.Reference.UID == owner.UID })
	return own < 0 || r.Jobs[own].Finished && own != slices.IndexFunc(r.Jobs, func(j facts.Job) bool { return j.Finished })
}

func (r *Root) sortJobs() {
	slices.SortStableFunc(r.Jobs, func(a, b facts.Job) int { return b.Created.Compare(a.Created) })
}
