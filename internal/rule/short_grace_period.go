package rule

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// ShortGracePeriod points out the cost of the switch to Recreate.
var ShortGracePeriod = &Rule{
	ID:      "short-grace-period",
	Action:  Warn,
	Needs:   Claims,
	Summary: "A runner that runnergate switches to Recreate has under a minute to finish its job.",
	Why:     "Recreate stops the old pod first, and a job that is running when the grace period ends is killed. A Deployment that asks for Recreate itself draws no warning.",
	Example: `kind: Deployment   # on a ReadWriteOnce claim, with no strategy
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 30   # the default`,
	Fix:   "Set terminationGracePeriodSeconds to the length of your longest job, and the runner's own shutdown timeout to match.",
	check: checkGracePeriod,
}

const shortGraceSeconds = 60

func checkGracePeriod(s *Subject) []Finding {
	seconds := ptr.Deref(s.Pod.GracePeriod, corev1.DefaultTerminationGracePeriodSeconds)
	if seconds >= shortGraceSeconds || len(RollingClaims(s.Workload)) == 0 || exclusiveClaim(s) == "" {
		return nil
	}
	return []Finding{{
		Field:   s.PodField("terminationGracePeriodSeconds"),
		Message: "with Recreate, a rollout kills a running job after " + strconv.FormatInt(seconds, 10) + " seconds",
		Remedy:  "Raise terminationGracePeriodSeconds to the length of your longest job.",
	}}
}
