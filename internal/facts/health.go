package facts

import (
	"errors"
	"slices"
	"strings"
	"time"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

const (
	// DownTime is how long a pod may be not Ready, or missing, before its runner counts as down.
	DownTime = 5 * time.Minute
	// RecoveryTime is how long a restarted container must stay up to count as recovered.
	RecoveryTime = 90 * time.Second
	// A container keeps restarting once it has restarted loopRestarts times, and its last run was shorter than loopRun.
	loopRestarts = 3
	loopRun      = 10 * time.Minute
)

// ErrJustRestarted says why a running container is not known to be healthy.
var ErrJustRestarted = errors.New("it has only just restarted")

// IsCrash reports whether a run of a container, which may be nil, may have ended in failure.
// GitHub's run.sh exits 0 on a fatal error too, so only its log can show the difference.
func (s *Subject) IsCrash(end *object.Termination) bool {
	return end != nil && (end.ExitCode != 0 || s.Flavor.ForGitHub())
}

// JustRestarted reports whether a running container may only be between two crashes.
func (s *Subject) JustRestarted(c object.ContainerStatus) bool {
	running := c.State.Running
	return running != nil && s.IsCrash(c.LastState.Terminated) && s.Now.Sub(running.StartedAt) < RecoveryTime
}

// KeepsRestarting reports whether one of a pod's containers is in a crash loop.
// A runner that exits after each job, and is then restarted, is not.
func (s *Subject) KeepsRestarting(p *Pod, c object.ContainerStatus) bool {
	end := c.LastEnd()
	switch {
	case c.Restarts < loopRestarts, c.State.Running != nil && s.Now.Sub(c.State.Running.StartedAt) >= RecoveryTime:
		return false
	case end == nil:
		return c.State.Waiting != nil && c.State.Waiting.Reason == "CrashLoopBackOff"
	case end.ExitCode == 0:
		return c.State.Waiting != nil && p.Cause != RanJob && end.FinishedAt.Sub(end.StartedAt) < RecoveryTime
	}
	return end.StartedAt.IsZero() || end.FinishedAt.Sub(end.StartedAt) < loopRun
}

// IsDown reports whether a pod should be taking jobs and is not. One that is starting is not down.
func (s *Subject) IsDown(p *Pod) bool {
	switch {
	case p.Succeeded:
		return false
	case p.Failed: // a Job tries again with a new pod, and ARC replaces its own
		return s.Kind == object.KindPod || s.JobsFail()
	}
	return !p.Ready && s.Now.Sub(p.Since) >= DownTime || p.DeadSidecar || p.Overdue(s.Now) ||
		slices.ContainsFunc(p.AllContainers(), func(c object.ContainerStatus) bool { return s.KeepsRestarting(p, c) })
}

// FailedJobs counts the Jobs that have failed since the last one that succeeded.
func (l *Live) FailedJobs() (failed, finished int) {
	var succeeded bool
	for _, job := range l.Jobs {
		if job.Finished {
			if finished, succeeded = finished+1, succeeded || !job.Failed; !succeeded {
				failed++
			}
		}
	}
	return failed, finished
}

// JobsFail reports whether the latest Jobs all failed, and no pod has become Ready since.
func (s *Subject) JobsFail() bool {
	failed, finished := s.FailedJobs()
	// By default a CronJob keeps only one failed Job, however many there were.
	all := failed > 1 || failed == 1 && (finished == 1 || s.Kind == "CronJob")
	return all && s.Capacity() > 0 && !slices.ContainsFunc(s.Pods, func(p *Pod) bool { return p.Ready || s.foundNoJob(p) })
}

// foundNoJob reports whether a pod ran Forgejo's one-job without --wait, which exits 2 if the queue is empty.
func (s *Subject) foundNoJob(p *Pod) bool {
	return s.Flavor == runner.Forgejo && p.Cause == NoCause && slices.ContainsFunc(p.Containers,
		func(c object.ContainerStatus) bool {
			return c.State.Terminated != nil && c.State.Terminated.ExitCode == 2
		}) &&
		slices.ContainsFunc(s.RunnerContainers(), func(c object.Placed) bool {
			words := strings.Join(slices.Concat(c.Command, c.Args), " ")
			return strings.Contains(words, "one-job") && !strings.Contains(words, "--wait")
		})
}

// MissingPods returns how many more pods the runner should have now.
func (s *Subject) MissingPods() int {
	var wanted int
	switch s.Kind {
	case object.KindPod:
	case object.KindDaemonSet:
		wanted = int(s.Status.DesiredScheduled)
	case object.KindJob, "CronJob", "ScaledJob":
		for _, job := range s.Jobs {
			if !job.Finished && !job.Suspended {
				wanted++
			}
		}
	case object.KindScaleSet:
		var active int
		for _, r := range s.EphemeralRunners {
			if phase := r.Status.Phase; phase == "" || phase == "Pending" || phase == "Running" {
				active++
			}
		}
		wanted = max(active, int(s.Spec.MinRunners)-(len(s.EphemeralRunners)-active))
	default:
		wanted = int(s.Capacity())
	}
	current := s.PodsWhere(func(p *Pod) bool { return !p.Failed && !p.Succeeded })
	finishing := s.StoppingPods
	for _, p := range s.Stuck {
		if !p.Overdue(s.Now) {
			finishing--
		}
	}
	return max(wanted-len(current)-finishing, 0)
}

// awaitsPod reports whether a pod is missing, is not yet Ready, or must wait for its name to be free.
func (s *Subject) awaitsPod() bool {
	return s.MissingPods() > 0 || slices.ContainsFunc(s.Pods, (*Pod).Unready) ||
		s.Kind == object.KindStatefulSet && s.StoppingPods > 0
}

// Unready reports whether a pod is neither Ready nor finished.
func (p *Pod) Unready() bool { return !p.Ready && !p.Failed && !p.Succeeded }

// Overdue reports whether a pod that is being deleted has long outlasted its grace period.
func (p *Pod) Overdue(now time.Time) bool {
	return !p.Deleted.IsZero() && now.Sub(p.Deleted) >= DownTime
}

// IsStuck reports whether a pod that is being deleted cannot be finishing a job. That it is not Ready does not show
// this, since a readiness probe may fail, or a sidecar exit, as soon as the deletion begins.
func (p *Pod) IsStuck(now time.Time) bool {
	justEnded := slices.ContainsFunc(p.Containers, func(c object.ContainerStatus) bool {
		return c.State.Terminated != nil && now.Sub(c.State.Terminated.FinishedAt) < DownTime
	})
	dead := p.NodeLost || !p.Running() && !justEnded
	return p.Overdue(now) || !p.Deleted.IsZero() && !p.Ready && now.Sub(p.Since) >= DownTime && dead
}

// FailingPods returns the pods, newest first, that have failed one after another for DownTime, each too young to count
// as down. It returns nil if the runner has recovered, or wants no more pods.
func (s *Subject) FailingPods() []*Pod {
	if len(s.Replaced) == 0 || !s.awaitsPod() {
		return nil
	}
	// A DaemonSet deletes a failed pod at once, unless it is backing off after many failures on that node.
	if s.Kind == object.KindDaemonSet && s.Now.Sub(s.Replaced[0].Since) >= RecoveryTime {
		return s.Replaced[:1]
	}
	worked := s.PodsWhere(func(p *Pod) bool { return p.Ready || p.Succeeded })
	count, since := 0, s.Now
	for _, p := range s.Replaced {
		if since.Sub(p.Created) >= DownTime || len(worked) > 0 && p.Created.Before(worked[0].Created) {
			break
		}
		count, since = count+1, p.Created
	}
	if count < loopRestarts || s.Now.Sub(since) < DownTime {
		return nil
	}
	return s.Replaced[:count]
}
