package rule

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"runnergate.io/runnergate/internal/facts"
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
	Fix: `Set terminationGracePeriodSeconds to the length of your longest job, and the runner's own shutdown timeout to
match.`,
	check: func(s *facts.Subject) []Finding {
		seconds := ptr.Deref(s.Pod.GracePeriod, corev1.DefaultTerminationGracePeriodSeconds)
		if seconds >= 60 || cmp.Or(s.ExclusiveClaims()) == "" {
			return nil
		}
		return finding(s.PodField("terminationGracePeriodSeconds"),
			fmt.Sprintf("with Recreate, a rollout kills a running job after %d seconds", seconds),
			"Raise terminationGracePeriodSeconds to the length of your longest job.")
	},
}
