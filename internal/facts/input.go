package facts

import (
	"slices"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/runner"
)

// Input has the objects that would be applied together with one from a file. Each method may return nil.
type Input interface {
	runner.Files
	Claim(name string) *object.Object
	Autoscaler() *object.Autoscaler
}

// SharedStateVolume describes the volume on which all of a runner's pods would have the same state file, or returns "".
func (s *Subject) SharedStateVolume() string {
	if s.Flavor.ForGitHub() || s.Registration.Need != runner.NeedsToken {
		return ""
	}
	for _, c := range s.RunnerContainers() {
		if volume := s.stateVolume(c); volume != "" {
			return volume
		}
	}
	return ""
}

func (s *Subject) stateVolume(c object.Placed) string {
	file := s.StateFile(c.Container)
	mount := c.MountOf(file)
	if file == "" || mount == nil || mount.SubPathExpr != "" ||
		slices.ContainsFunc(s.Spec.ClaimTemplates, func(t object.Template) bool { return t.Metadata.Name == mount.Name }) {
		return ""
	}
	for _, v := range s.Pod.Volumes {
		switch {
		case v.Name != mount.Name:
		case v.Claim != nil:
			return "claim " + phrase.Word(v.Claim.ClaimName)
		case v.NFS != nil:
			return "NFS volume " + phrase.Word(v.Name)
		}
	}
	return ""
}
