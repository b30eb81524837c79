package policy

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// maxPredecessors bounds the uncached reads, and the message, for one object.
const maxPredecessors = 10

// gather asks each source that is needed. One that fails is marked unknown, never guessed at.
func (p *Policy) gather(ctx context.Context, s *rule.Subject, needs rule.Facts) {
	if needs&rule.Claims != 0 && p.gatherClaims(ctx, s) != nil {
		s.Unknown |= rule.Claims
	}
	if needs&rule.Volumes != 0 && p.gatherVolumes(ctx, s) != nil {
		s.Unknown |= rule.Volumes
	}
	if s.IsClaim() && len(s.Predecessors) > 0 {
		var err error
		if s.ClaimUsers, err = p.Volumes.ClaimUsers(ctx, s.Metadata.Namespace, s.Metadata.Name); err != nil {
			s.Unknown |= rule.Volumes
		}
	}
	if p.ForgeCA != nil && s.WantsPreflight() {
		s.Preflight.CA = p.ForgeCA(s.Binding.Forge.Name)
	}
	// Grants come first, so that a namespace cannot learn what else exists.
	if needs&rule.Forge != 0 && s.Binding.Granted {
		info, err := p.Forges.Lookup(ctx, s.Binding.Target())
		if s.Answer = (&rule.Answer{Info: info, Err: err}); s.Answer.Unknown() {
			s.Unknown |= rule.Forge
		}
	}
	if needs&rule.Versions != 0 && p.gatherVersion(ctx, s) != nil {
		s.Unknown |= rule.Versions
	}
}

func (p *Policy) gatherVersion(ctx context.Context, s *rule.Subject) (err error) {
	if version, _ := s.GitHubVersion(); version != "" && s.Visible() && s.Binding.Forge.Type == scope.GitHub {
		s.Deprecation, err = p.Forges.Deprecation(ctx, s.Binding.Target(), version)
	}
	// An Enterprise Server, or a credential without the right, will never give dates. That is an answer.
	if cause := forge.CauseOf(err); cause == forge.Refused || cause == forge.WrongType {
		return nil
	}
	return err
}

func (p *Policy) gatherClaims(ctx context.Context, s *rule.Subject) error {
	for _, claim := range rule.RollingClaims(s.Workload) {
		modes, exists, err := p.Claims.AccessModes(ctx, s.Metadata.Namespace, claim)
		if err != nil {
			return err
		}
		if exists {
			if s.AccessModes == nil {
				s.AccessModes = map[string][]corev1.PersistentVolumeAccessMode{}
			}
			s.AccessModes[claim] = modes
		}
	}
	return nil
}

func (p *Policy) gatherVolumes(ctx context.Context, s *rule.Subject) error {
	s.Predecessors, s.MorePredecessors = nil, 0
	if s.IsClaim() && !rule.IsGenericEphemeral(s.Workload) {
		return p.addPredecessors(ctx, s, s.Metadata.Name, 0, &s.Metadata)
	}
	for i, prefix := range s.ClaimPrefixes() {
		template := &s.Spec.ClaimTemplates[i].Metadata
		if !rule.IsRunnersVolume(s.Workload, template.Name) {
			continue
		}
		for _, claim := range p.Volumes.VacantOrdinals(s.Metadata.Namespace, prefix) {
			if _, ordinal, _ := runner.SplitOrdinal(claim); !s.HasOrdinal(ordinal) {
				continue
			}
			if err := p.addPredecessors(ctx, s, claim, i, template); err != nil {
				return err
			}
		}
	}
	return nil
}

// addPredecessors confirms each volume with the cluster, and then that the claim is gone.
// The claim is read last, so that one made and bound in the meantime is not taken for gone.
func (p *Policy) addPredecessors(ctx context.Context, s *rule.Subject, claim string, template int, metadata *runner.Metadata) error {
	volumes := p.Volumes.Naming(s.Metadata.Namespace, claim)
	reserved := slices.ContainsFunc(volumes, func(v *rule.Volume) bool { return v.ClaimUID == "" && v.Deleted == nil })
	inTheWay := func(v *rule.Volume) bool {
		return v != nil && v.ClaimUID != "" && v.Claim.Name == claim &&
			!v.AbandonedGiven(metadata.Annotations[runner.AbandonedAnnotation])
	}
	var found []rule.Predecessor
	var more, reads int
	for _, seen := range volumes {
		if !inTheWay(seen) {
			continue
		}
		if reads++; len(s.Predecessors)+len(found) >= maxPredecessors || reads > 2*maxPredecessors {
			more++
		} else if v, err := p.Volumes.Current(ctx, seen); err != nil {
			return err
		} else if inTheWay(v) {
			found = append(found, rule.Predecessor{Volume: v, Template: template, Reserved: reserved})
		}
	}
	if len(found) > 0 {
		if exists, err := p.Volumes.ClaimExists(ctx, s.Metadata.Namespace, claim); exists || err != nil {
			return err
		}
	}
	s.Predecessors, s.MorePredecessors = append(s.Predecessors, found...), s.MorePredecessors+more
	return nil
}
