package rule

import (
	"cmp"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
)

// StopKillsJobs warns about a runner whose jobs are killed by an ordinary change.
var StopKillsJobs = &Rule{
	ID:         "stop-kills-jobs",
	Action:     Warn,
	AtAdoption: true,
	Summary:    "Docker stops before the runner, or KEDA deletes running Jobs on an edit.",
	Why: `Kubernetes stops a pod's ordinary containers all at once, so a Docker daemon beside the runner takes the
running job with it, however long the grace period is. A native sidecar is stopped last. A daemon with a preStop hook,
and ARC's runners, draw no warning. By default KEDA deletes a ScaledJob's running Jobs whenever the ScaledJob changes.`,
	Example: `containers:
  - name: runner
    image: gitea/act_runner:0.2.13
  - name: dind           # belongs under initContainers, with restartPolicy: Always
    image: docker:28-dind`,
	Fix: `Make Docker a native sidecar, and give the runner time to finish its job. On a ScaledJob, set
spec.rollout.strategy to gradual.`,
	check: checkStop,
}

func checkStop(s *facts.Subject) (found []Finding) {
	if !s.IsRunner() || s.Flavor.IsARC() {
		return nil
	}
	if s.Kind == "ScaledJob" && cmp.Or(s.Spec.RolloutStrategy, s.Spec.Rollout.Strategy) != "gradual" {
		field, snippet := "spec.rollout.strategy", remedy.YAML("spec.rollout", "strategy", "gradual")
		if s.Spec.RolloutStrategy != "" { // the older field wins
			field, snippet = "spec.rolloutStrategy", remedy.YAML("spec", "rolloutStrategy", "gradual")
		}
		found = finding(field, "KEDA deletes the running Jobs, and kills their CI jobs, whenever this ScaledJob is edited",
			"Set "+field+" to gradual.", snippet)
	}
	if docker, ok := s.DockerDaemon(); ok && !docker.Init && !delaysItsStop(docker) {
		found = append(found, finding(s.PodField(docker.Field()), "container "+phrase.Quote(docker.Name)+
			" runs Docker and stops at the same moment as the runner, so a rollout or eviction kills the running job",
			"Move it to initContainers with restartPolicy: Always, so that it stops last. "+remedy.FinishJobs(s))...)
	}
	return found
}

func delaysItsStop(c object.Placed) bool {
	traps := func(word string) bool { return strings.Contains(word, "trap ") }
	return c.Lifecycle.PreStop != nil || slices.ContainsFunc(c.Command, traps) || slices.ContainsFunc(c.Args, traps)
}
