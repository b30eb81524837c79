package rule

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/runner"
)

// RecreateStrategy keeps a runner's rollout from waiting on its own volume.
var RecreateStrategy = &Rule{
	ID:      "recreate-strategy",
	Action:  Mutate,
	Needs:   Claims,
	Effect:  "switched to Recreate",
	Summary: "A runner Deployment on a ReadWriteOnce claim is switched to the Recreate strategy.",
	Why: "A rolling update starts the new pod before it stops the old one. With a ReadWriteOnce or ReadWriteOncePod claim the new pod " +
		"can wait for the old pod's volume for ever, and nothing reports it. A claim that does not exist yet counts as ReadWriteOnce. " +
		"Shared claims, emptyDir, generic ephemeral volumes and workloads that are not runners are left alone.",
	Example: `kind: Deployment
spec:                      # no strategy, so RollingUpdate
  template:
    spec:
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: runner-state}   # ReadWriteOnce`,
	Fix:   "Set spec.strategy to {type: Recreate} in Git. Argo CD shows a manifest that spells out RollingUpdate as OutOfSync until you do.",
	check: checkStrategy,
}

const setRecreate = "Set spec.strategy to {type: Recreate} in Git, with no rollingUpdate.\n  spec:\n    strategy:\n      type: Recreate"

// RollingClaims returns the claims whose access modes decide the rule.
func RollingClaims(w *runner.Workload) []string {
	strategy := w.Spec.Strategy
	if w.Kind != runner.KindDeployment || !w.IsRunner() ||
		strategy.Type == appsv1.RecreateDeploymentStrategyType && strategy.RollingUpdate == nil {
		return nil
	}
	return w.ClaimNames()
}

func checkStrategy(s *Subject) []Finding {
	if len(RollingClaims(s.Workload)) == 0 {
		return nil
	}
	if reason := exclusiveClaim(s); reason != "" {
		return []Finding{{
			Field:   "spec.strategy",
			Message: reason + ", so a rolling update could wait for ever on the old pod's volume",
			Remedy:  setRecreate,
			// The whole strategy, because the API server refuses Recreate beside a defaulted rollingUpdate.
			Patch: []Operation{{Op: "add", Path: "/spec/strategy", Value: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}}},
		}}
	}
	if s.Unknown&Claims != 0 {
		return []Finding{{
			Action:  Warn,
			Field:   "spec.strategy",
			Message: "its claims could not be read, so the strategy was not checked",
			Remedy:  "If one is ReadWriteOnce, set spec.strategy to {type: Recreate}.",
		}}
	}
	return nil
}

// exclusiveClaim describes a claim that two pods may be unable to hold at once, or returns "".
func exclusiveClaim(s *Subject) (reason string) {
	for _, v := range s.Pod.Volumes {
		if v.Claim == nil {
			continue
		}
		modes, exists := s.AccessModes[v.Claim.ClaimName]
		switch claim := "claim " + word(v.Claim.ClaimName); {
		case slices.Contains(modes, corev1.ReadWriteOncePod): // the scheduler counts it even if nothing mounts it
			return claim + " is ReadWriteOncePod"
		case !s.Uses(v.Name), isShared(modes, v.Claim.ReadOnly):
		case slices.Contains(modes, corev1.ReadWriteOnce):
			return claim + " is ReadWriteOnce"
		case !exists && s.Unknown&Claims == 0 && reason == "":
			reason = claim + " does not exist yet and is taken to be ReadWriteOnce"
		}
	}
	return reason
}

func isShared(modes []corev1.PersistentVolumeAccessMode, readOnly bool) bool {
	return slices.Contains(modes, corev1.ReadWriteMany) || readOnly && slices.Contains(modes, corev1.ReadOnlyMany)
}
