package rule

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/remedy"
)

// ShortGracePeriod warns about the cost of the switch to Recreate.
var ShortGracePeriod = &Rule{
	ID:      "short-grace-period",
	Action:  Warn,
	Stage:   DeploymentMutation,
	Needs:   facts.Claims,
	Summary: "A runner that needs the switch to Recreate has under a minute to finish its job.",
	Why: `Recreate stops the old pod first, and a job that is running when the grace period ends is killed. A
Deployment that asks for Recreate itself draws no warning.`,
	Example: `kind: Deployment   # on a ReadWriteOnce claim, with no strategy
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 30   # the default`,
	Fix: `Set terminationGracePeriodSeconds to the length of your longest job, and make the runner wait as long. ` +
		`Gitea's and
Forgejo's need runner.shutdown_timeout in their config file: without it Gitea's kills the job at once, and Gitea may
record that as a success. GitHub's needs a preStop hook that waits while Runner.Worker runs. Its run.sh
ignores SIGTERM unless it is started with exec and has RUNNER_MANUALLY_TRAP_SIG=1, which GitHub's image sets.`,
	check: func(s *facts.Subject) []Finding {
		seconds := ptr.Deref(s.Pod.GracePeriod, corev1.DefaultTerminationGracePeriodSeconds)
		if seconds >= 60 || cmp.Or(s.ExclusiveClaims()) == "" {
			return nil
		}
		return finding(s.PodField("terminationGracePeriodSeconds"),
			fmt.Sprintf("with Recreate, a rollout kills a running job after %d seconds", seconds),
			remedy.FinishJobs(s), remedy.YAML(strings.TrimSuffix(s.PodField(""), "."), "terminationGracePeriodSeconds", "3600"))
	},
}
