package rule

import (
	"cmp"
	"slices"
	"strings"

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
		"Shared claims, emptyDir, generic ephemeral volumes and workloads that are not runners are left alone. " +
		"A runner whose type is Recreate has any leftover rollingUpdate removed, whatever its claims are, since the API server refuses the two together.",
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

func isRunnerDeployment(w *runner.Workload) bool {
	return w.Kind == runner.KindDeployment && w.IsRunner()
}

// RollingClaims returns the claims whose access modes decide the rule.
func RollingClaims(w *runner.Workload) []string {
	if !isRunnerDeployment(w) || w.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return nil
	}
	return w.ClaimNames()
}

func checkStrategy(s *Subject) []Finding {
	// Server-side apply merges an earlier switch with a manifest's rollingUpdate.
	if strategy := s.Spec.Strategy; isRunnerDeployment(s.Workload) && strategy.Type == appsv1.RecreateDeploymentStrategyType && strategy.RollingUpdate != nil {
		return switchToRecreate("its strategy has both type Recreate and rollingUpdate, which the API server refuses",
			lines(setRecreate, "If it should roll and its claims are shared, spell out type: RollingUpdate instead."))
	}
	if len(RollingClaims(s.Workload)) == 0 {
		return nil
	}
	if reason := exclusiveClaim(s); reason != "" && neverSurges(s.Spec.Strategy) {
		return switchToRecreate(reason+", and even with maxSurge 0 a rolling update starts the new pod "+
			"while the old one is still stopping", setRecreate)
	} else if reason != "" {
		return switchToRecreate(reason+", so a rolling update could wait for ever on the old pod's volume", setRecreate)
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

func neverSurges(strategy runner.Strategy) bool {
	return strategy.RollingUpdate != nil && strings.Trim(string(strategy.RollingUpdate.MaxSurge), `"%`) == "0"
}

func switchToRecreate(message, remedy string) []Finding {
	return []Finding{{
		Field:   "spec.strategy",
		Message: message,
		Remedy:  remedy,
		// The whole strategy, because the API server refuses Recreate beside a defaulted rollingUpdate.
		Patch: []Operation{{Op: "add", Path: "/spec/strategy", Value: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}}},
	}}
}

// exclusiveClaim describes a claim that two pods may be unable to hold at once, or returns "".
func exclusiveClaim(s *Subject) string {
	onePod, oneNode, absent := exclusiveClaims(s)
	return cmp.Or(onePod, oneNode, absent)
}

// exclusiveClaims describes the first such claim of each sort.
func exclusiveClaims(s *Subject) (onePod, oneNode, absent string) {
	for _, v := range s.Pod.Volumes {
		if v.Claim == nil {
			continue
		}
		modes, exists := s.AccessModes[v.Claim.ClaimName]
		switch claim := "claim " + word(v.Claim.ClaimName); {
		case slices.Contains(modes, corev1.ReadWriteOncePod): // the scheduler counts it even if nothing mounts it
			onePod = cmp.Or(onePod, claim+" is ReadWriteOncePod")
		case !s.Uses(v.Name), isShared(modes, v.Claim.ReadOnly):
		case slices.Contains(modes, corev1.ReadWriteOnce):
			oneNode = cmp.Or(oneNode, claim+" is ReadWriteOnce")
		case !exists && s.Unknown&Claims == 0:
			absent = cmp.Or(absent, claim+" does not exist yet and is taken to be ReadWriteOnce")
		}
	}
	return onePod, oneNode, absent
}

func isShared(modes []corev1.PersistentVolumeAccessMode, readOnly bool) bool {
	return slices.Contains(modes, corev1.ReadWriteMany) || readOnly && slices.Contains(modes, corev1.ReadOnlyMany)
}
