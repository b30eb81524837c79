package facts

import (
	"slices"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
)

// Input has the objects that would be applied together with one from a file. Each method may return nil.
type Input interface {
	runner.Files
	Claim(name string) *object.Object
	Autoscaler() *object.Autoscaler
}

// SharedStateClaim returns the claim on which all of a runner's pods would have the same state file, or "".
func (s *Subject) SharedStateClaim() string {
	if s.Flavor.ForGitHub() || s.Registration.Need != runner.NeedsToken {
		return ""
	}
	for _, c := range s.RunnerContainers() {
		if claim := s.stateClaim(c); claim != "" {
			return claim
		}
	}
	return ""
}

func (s *Subject) stateClaim(c object.Placed) string {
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
