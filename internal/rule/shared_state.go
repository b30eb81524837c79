package rule

import (
	"fmt"

	"k8s.io/utils/ptr"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
)

// SharedState warns about replicas that would all be the same runner.
var SharedState = &Rule{
	ID:      "shared-state",
	Action:  Warn,
	Needs:   facts.Values,
	Uses:    facts.Scaling | facts.Scripts,
	Summary: "Several replicas keep .runner on one claim or NFS volume.",
	Why: `The file is the runner's identity. Replicas that share it overwrite each other's registration, or appear to
the forge as one runner. In check, scan and the watcher, the maximum of a HorizontalPodAutoscaler or a KEDA
ScaledObject counts too. The rule is silent if a script, or a config file that check can read, moves the file.`,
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
	const statefulSet = "Use a StatefulSet with volumeClaimTemplates, or "
	var who string
	field, advice := "spec.replicas", statefulSet+"run one replica."
	switch replicas, a := ptr.Deref(s.Spec.Replicas, 1), s.Autoscaler; {
	case s.Kind == object.KindDaemonSet && s.Pod.NodeSelector.Hostname == "":
		who, field, advice = "its pods on all nodes keep", s.PodField("volumes"), statefulSet+"a hostPath volume."
	case a != nil && a.Maximum() > 1:
		who = fmt.Sprintf("%s %s scales it to as many as %d replicas, which keep",
			a.Kind, phrase.Word(a.Metadata.Name), a.Maximum())
		advice = statefulSet + "run one replica with no autoscaler."
	case replicas > 1:
		who = fmt.Sprintf("%d replicas keep", replicas)
	default:
		return nil
	}
	volume := s.SharedStateVolume()
	if volume == "" || s.FilesMoveState {
		return nil
	}
	return finding(field, who+" one .runner file on "+volume+", so they share one identity", advice)
}
