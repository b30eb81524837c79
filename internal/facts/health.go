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
	return !p.Ready && s.Now.Sub(p.Since) >= DownTime || p.DeadSidecar ||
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
	return max(wanted-len(current)-s.StoppingPods, 0)
}
