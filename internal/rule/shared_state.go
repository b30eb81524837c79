package rule

import (
	"fmt"

	"k8s.io/utils/ptr"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/phrase"
)

// SharedState warns about replicas that would all be the same runner.
var SharedState = &Rule{
	ID:      "shared-state",
	Action:  Warn,
	Needs:   facts.Values,
	Uses:    facts.Scaling,
	Summary: "Several replicas keep .runner on one claim.",
	Why: `The file is the runner's identity. Replicas that share it overwrite each other's registration, or appear to
the forge as one runner. In check, scan and the watcher, the maximum of a HorizontalPodAutoscaler or a KEDA
ScaledObject counts too.`,
	Example: `kind: Deployment
spec:
  replicas: 3
  template:
    spec:
      containers:
        - volumeMounts: [{name: state, mountPath: /data}]   # one claim for all three`,
	Fix:   "Use a StatefulSet with volumeClaimTemplates, a subPathExpr for each pod, or one replica of higher capacity.",
	check: checkSharedState,
}

func checkSharedState(s *facts.Subject) []Finding {
	replicas, a := ptr.Deref(s.Spec.Replicas, 1), s.Autoscaler
	who, fewer := fmt.Sprintf("%d replicas keep", replicas), "run one replica"
	if a != nil && a.Maximum() > 1 {
		who = fmt.Sprintf("%s %s scales it to as many as %d replicas, which keep",
			a.Kind, phrase.Word(a.Metadata.Name), a.Maximum())
		fewer += " with no autoscaler"
	} else if replicas < 2 {
		return nil
	}
	claim := s.SharedStateClaim()
	if claim == "" {
		return nil
	}
	return finding("spec.replicas", who+" one .runner file on claim "+phrase.Word(claim)+", so they share one identity",
		"Use a StatefulSet with volumeClaimTemplates, or "+fewer+".")
}
