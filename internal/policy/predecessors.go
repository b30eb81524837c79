package policy

import (
	"context"
	"errors"
	"slices"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/rule"
)

// maxPredecessors bounds the uncached reads, and the message, for one object.
const maxPredecessors = 10

var errVolumes = errors.New("the volumes could not be read")

// gatherVolumes finds the volumes that are in the way of a new claim, or of a runner StatefulSet's claims.
func (p *Policy) gatherVolumes(ctx context.Context, s *facts.Subject) error {
	s.Predecessors, s.MorePredecessors = nil, 0
	// A generic ephemeral claim belongs to one pod, and reuses its name by design.
	if owner := s.Metadata.Controller(); s.IsClaim() && (owner == nil || owner.Kind != object.KindPod) {
		return p.addPredecessors(ctx, s, s.Metadata.Name, 0, s.Metadata.Annotations)
	}
	for i, prefix := range s.ClaimPrefixes() {
		template := &s.Spec.ClaimTemplates[i].Metadata
		if rule.MayReuse(s, template.Name) || !facts.IsRunnersVolume(s.Workload, template.Name) {
			continue
		}
		for _, claim := range p.Volumes.VacantOrdinals(s.Metadata.Namespace, prefix) {
			if _, ordinal, _ := object.SplitOrdinal(claim); !s.HasOrdinal(ordinal) {
				continue
			}
			if err := p.addPredecessors(ctx, s, claim, i, template.Annotations); err != nil {
				return err
			}
		}
	}
	return nil
}

// addPredecessors confirms each volume with the cluster, and then that the claim is gone.
// The claim is read last, so that one made and bound in the meantime is not taken for gone.
func (p *Policy) addPredecessors(
	ctx context.Context, s *facts.Subject, claim string, template int, annotations object.Annotations,
) error {
	volumes := p.Volumes.Naming(s.Metadata.Namespace, claim)
	replaced := slices.ContainsFunc(volumes, func(v *facts.Volume) bool { return v.ClaimUID == "" && v.Deleted == nil })
	outOfTheWay := func(v *facts.Volume) bool {
		return v == nil || v.ClaimUID == "" || v.Claim.Name != claim || v.AbandonedBy(annotations[object.AbandonedAnnotation])
	}
	var found []facts.Predecessor
	var more int
	for reads, seen := range slices.DeleteFunc(volumes, outOfTheWay) {
		if len(s.Predecessors)+len(found) >= maxPredecessors || reads >= 2*maxPredecessors {
			more++
		} else if v, err := p.Volumes.Current(ctx, seen); err != nil {
			return errVolumes
		} else if !outOfTheWay(v) {
			found = append(found, facts.Predecessor{Volume: v, Template: template, Replaced: replaced})
		}
	}
	if len(found) > 0 {
		if exists, err := p.Volumes.ClaimExists(ctx, s.Metadata.Namespace, claim); err != nil {
			return errVolumes
		} else if exists {
			return nil
		}
	}
	s.Predecessors, s.MorePredecessors = append(s.Predecessors, found...), s.MorePredecessors+more
	return nil
}
