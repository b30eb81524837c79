package rule

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/runner"
)

// SharedState warns about replicas that would all be the same runner.
var SharedState = &Rule{
	ID:      "shared-state",
	Action:  Warn,
	Summary: "Several replicas keep .runner on one claim.",
	Why: `The file is the runner's identity. Replicas that share it overwrite each other's registration, or appear to
the forge as one runner.`,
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
	replicas := ptr.Deref(s.Spec.Replicas, 1)
	if replicas < 2 || s.Flavor.ForGitHub() || s.Registration.Need != runner.NeedsToken {
		return nil
	}
	for _, c := range s.RunnerContainers() {
		if claim := sharedClaim(s, c); claim != "" {
			return finding("spec.replicas", fmt.Sprintf("%d replicas keep one .runner file on claim %s, "+
				"so they share one identity", replicas, phrase.Word(claim)),
				"Use a StatefulSet with volumeClaimTemplates, or run one replica.")
		}
	}
	return nil
}

// sharedClaim returns the claim on which every pod's state file is the same file, or "".
func sharedClaim(s *facts.Subject, c object.Placed) string {
	file := s.StateFile(c.Container)
	mount := c.MountOf(file)
	if file == "" || mount == nil || mount.SubPathExpr != "" ||
		slices.ContainsFunc(s.Spec.ClaimTemplates, func(t object.Template) bool { return t.Metadata.Name == mount.Name }) {
		return ""
	}
	for _, v := range s.Pod.Volumes {
		if v.Name == mount.Name && v.Claim != nil {
			return v.Claim.ClaimName
		}
	}
	return ""
}
