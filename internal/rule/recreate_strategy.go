package rule

import (
	"cmp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/inject"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/remedy"
)

// RecreateStrategy keeps a runner's rollout from waiting on its own volume.
var RecreateStrategy = &Rule{
	ID:      "recreate-strategy",
	Action:  Mutate,
	Stage:   DeploymentMutation,
	Needs:   facts.Claims,
	Effect:  "switched to Recreate",
	Summary: "A runner Deployment on a ReadWriteOnce claim is switched to the Recreate strategy.",
	Why: `A rolling update starts the new pod before the old one is gone. With a ReadWriteOnce or ReadWriteOncePod claim
the new pod can wait for the old pod's volume for ever, and nothing reports it. A claim that does not exist yet counts
as ReadWriteOnce. Shared claims, emptyDir, generic ephemeral volumes and workloads that are not runners are left
alone. A runner whose type is Recreate has any leftover rollingUpdate removed, whatever its claims are, since the API
server refuses the two together.`,
	Example: `kind: Deployment
spec:                      # no strategy, so RollingUpdate
  template:
    spec:
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: runner-state}   # ReadWriteOnce`,
	Fix: `Set spec.strategy to {type: Recreate} in Git. Until you do, Argo CD shows a manifest that spells out
RollingUpdate as OutOfSync.`,
	check: checkStrategy,
	ifUnknown: func(*facts.Subject) []Finding {
		return finding("spec.strategy", "its claims could not be read, so the strategy was not checked",
			"If one is ReadWriteOnce, set spec.strategy to {type: Recreate}.")
	},
}

func checkStrategy(s *facts.Subject) []Finding {
	f := Finding{Field: "spec.strategy"}
	switch claim, rolling := cmp.Or(s.ExclusiveClaims()), s.Spec.Strategy.RollingUpdate; {
	case s.Kind != object.KindDeployment || !s.IsRunner():
		return nil
	case s.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType && rolling != nil:
		// Server-side apply merges an earlier switch with a manifest's rollingUpdate.
		f.Message = "its strategy has both type Recreate and rollingUpdate, which the API server refuses"
		f.Remedy = "\nIf it should roll and its claims are shared, spell out type: RollingUpdate instead."
	case claim == "":
		return nil
	case rolling != nil && strings.Trim(string(rolling.MaxSurge), `"%`) == "0":
		f.Message = claim + ", and even with maxSurge 0 a rolling update starts the new pod while the old one is stopping"
	default:
		f.Message = claim + ", so a rolling update could wait for ever on the old pod's volume"
	}
	f.Patch, f.Remedy = inject.Recreate(), remedy.Recreate(s)+f.Remedy
	return []Finding{f}
}
