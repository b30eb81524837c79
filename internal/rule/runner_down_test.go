package rule_test

import (
	"testing"
	"time"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/rule"
)

// restarts gives the pod a container whose last run took that long and ended a moment ago.
func (s *liveScene) restarts(times int32, exitCode int32, run time.Duration) {
	s.container("{name: runner, state: {waiting: {reason: CrashLoopBackOff}}}")
	s.pod.Since, s.pod.Containers[0].Restarts = liveNow, times
	s.pod.Containers[0].LastState.Terminated = &object.Termination{
		ExitCode: exitCode, Reason: "Error", StartedAt: liveAgo(run), FinishedAt: liveNow,
	}
}

func (s *liveScene) jobs(kind string, failed ...bool) {
	s.Kind, s.Pods = kind, nil
	for _, fails := range failed {
		s.Jobs = append(s.Jobs, facts.Job{Finished: true, Failed: fails, Reason: "BackoffLimitExceeded"})
	}
}

func TestRunnerDown(t *testing.T) {
	waiting := func(since time.Duration) func(*liveScene) {
		return func(s *liveScene) {
			s.container("{name: runner, state: {waiting: {reason: ImagePullBackOff, message: not found}}}")
			s.pod.Since = liveAgo(since)
		}
	}
	runLiveCases(t, rule.RunnerDown, liveDeployment, []liveCase{
		{"it is starting", waiting(4 * time.Minute), liveOutcome{}},
		{"it never starts", waiting(5 * time.Minute),
			liveOutcome{`ImagePullBackOff for container runner: "not found"`, "describe pod pod-0", nil}},
		{"it keeps crashing", func(s *liveScene) { s.restarts(1700, 99, time.Second) },
			liveOutcome{"restarted 1700 times, and last exited with code 99", "logs pod-0 -c runner --previous", nil}},
		{"it has crashed twice", func(s *liveScene) { s.restarts(2, 1, time.Second) }, liveOutcome{}},
		{"it crashes once a month", func(s *liveScene) { s.restarts(9, 1, 30*24*time.Hour) }, liveOutcome{}},
		{"it keeps exiting with 0", func(s *liveScene) { s.restarts(9, 0, time.Second) },
			liveOutcome{"with code 0", "logs", nil}},
		{"it exits after each job", func(s *liveScene) { s.restarts(9, 0, time.Second); s.pod.Cause = facts.RanJob },
			liveOutcome{}},
		{"another rule says why", func(s *liveScene) { s.crashes(facts.DeadIdentity) }, liveOutcome{}},
		{"its pods are refused", func(s *liveScene) { s.Refusal = "exceeded quota" },
			liveOutcome{`cannot be created (FailedCreate): "exceeded quota"`, "Remove the cause", nil}},
		{"it has long had no pod", func(s *liveScene) { s.Pods = nil }, liveOutcome{"lacks 1 pod", "controller", nil}},
		{"its pod is on the way", func(s *liveScene) { s.Pods, s.LastChange = nil, liveNow }, liveOutcome{}},
		{"its old pod is finishing a job", func(s *liveScene) { s.Pods, s.StoppingPods = nil, 1 }, liveOutcome{}},
		{"it is scaled to zero", func(s *liveScene) { s.Pods, s.Spec.Replicas = nil, new(int32) }, liveOutcome{}},
		{"two Jobs failed", func(s *liveScene) { s.jobs("ScaledJob", true, true, false) },
			liveOutcome{"latest 2 Jobs failed (BackoffLimitExceeded)", "describe", nil}},
		{"one Job of many failed", func(s *liveScene) { s.jobs("ScaledJob", true, false) }, liveOutcome{}},
		{"a later Job succeeded", func(s *liveScene) { s.jobs("CronJob", false, true) }, liveOutcome{}},
	})
}

func TestRunnerKilledForgetsAfterAnHour(t *testing.T) {
	killed := func(ago time.Duration) func(*liveScene) {
		return func(s *liveScene) { s.Kills = []facts.Kill{{Pod: "pod-0", Container: "dind", At: liveAgo(ago)}} }
	}
	runLiveCases(t, rule.RunnerKilled, liveDeployment, []liveCase{
		{"recently", killed(time.Minute), liveOutcome{"container dind of pod pod-0 was OOMKilled", "memory limit", nil}},
		{"long ago", killed(61 * time.Minute), liveOutcome{}},
	})
}
