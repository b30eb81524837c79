package facts

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/slim"
)

// Claim is the part of a PersistentVolumeClaim that is kept in memory.
type Claim struct {
	slim.Meta
	AccessModes []corev1.PersistentVolumeAccessMode
	Abandons    string // the volumes that its annotation names
	// Excepted is nil unless the claim has exceptions, which a scan lists.
	Excepted *object.Metadata
}

// Users says which of a namespace's workloads make or mount a claim.
type Users struct {
	Runner bool
	Other  string // a workload that is no runner, such as "StatefulSet postgres"
	// StatefulSet is a runner that makes the claim, and backs off while the claim is refused.
	StatefulSet string
	// Maker is the StatefulSet that makes the claim, whether or not it is a runner.
	Maker string
}

// IsRunnersVolume reports whether a pod's volume serves the runner, and not a program that runs beside it.
func IsRunnersVolume(w *runner.Workload, volume string) bool {
	var byRunner, byOther bool
	for _, c := range w.Containers {
		if c.Uses(volume) {
			isOther := slices.Contains(w.ForeignContainers(), c.Name) && !slices.Contains(w.RunnerContainers(), c)
			byRunner, byOther = byRunner || !isOther, byOther || isOther
		}
	}
	return w.IsRunner() && (byRunner || !byOther)
}

// RollingClaims returns the claims of a runner Deployment that starts a new pod before the old one is gone.
func (s *Subject) RollingClaims() []string {
	if s.Kind != object.KindDeployment || !s.IsRunner() || s.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return nil
	}
	return s.ClaimNames()
}

// ExclusiveClaims describes the first of the RollingClaims that only one pod can use, the first
// that only one node can use, and the first that does not exist yet.
func (s *Subject) ExclusiveClaims() (onePod, oneNode, absent string) {
	if len(s.RollingClaims()) == 0 {
		return "", "", ""
	}
	for _, v := range s.Pod.Volumes {
		if v.Claim == nil {
			continue
		}
		modes, exists := s.AccessModes[v.Claim.ClaimName]
		shared := slices.Contains(modes, corev1.ReadWriteMany) ||
			v.Claim.ReadOnly && slices.Contains(modes, corev1.ReadOnlyMany)
		switch claim := "claim " + phrase.Word(v.Claim.ClaimName); {
		case slices.Contains(modes, corev1.ReadWriteOncePod): // the scheduler counts it even if nothing mounts it
			onePod = cmp.Or(onePod, claim+" is ReadWriteOncePod")
		case shared, !s.Uses(v.Name):
		case slices.Contains(modes, corev1.ReadWriteOnce):
			oneNode = cmp.Or(oneNode, claim+" is ReadWriteOnce")
		case !exists && !s.Lacks(Claims):
			absent = cmp.Or(absent, claim+" does not exist yet and is taken to be ReadWriteOnce")
		}
	}
	return onePod, oneNode, absent
}
