package policy

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// maxPredecessors bounds the uncached reads, and the message, for one StatefulSet.
const maxPredecessors = 25

// gather asks each source that is needed. One that fails is marked unknown, never guessed at.
func (p *Policy) gather(ctx context.Context, s *rule.Subject, needs rule.Facts) {
	if needs&rule.Claims != 0 && p.gatherClaims(ctx, s) != nil {
		s.Unknown |= rule.Claims
	}
	if needs&rule.Volumes != 0 && p.gatherVolumes(ctx, s) != nil {
		s.Unknown |= rule.Volumes
	}
	p.gatherWaitingSets(ctx, s)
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
	s.Predecessors = nil
	if s.IsClaim() && !rule.IsGenericEphemeral(s.Workload) {
		return p.addPredecessors(ctx, s, s.Metadata.Name, 0)
	}
	if !s.IsRunner() {
		return nil
	}
	for template, prefix := range s.ClaimPrefixes() {
		for _, claim := range p.Volumes.VacantOrdinals(s.Metadata.Namespace, prefix) {
			if _, ordinal, _ := runner.SplitOrdinal(claim); !s.HasOrdinal(ordinal) || len(s.Predecessors) >= maxPredecessors {
				continue
			}
			if err := p.addPredecessors(ctx, s, claim, template); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Policy) addPredecessors(ctx context.Context, s *rule.Subject, claim string, template int) error {
	volumes, err := p.Volumes.LeftBehind(ctx, s.Metadata.Namespace, claim)
	for _, v := range volumes {
		s.Predecessors = append(s.Predecessors, rule.Predecessor{Volume: v, Template: template})
	}
	return err
}

// gatherWaitingSets is only for the message, so a held claim's polling leaves it out.
func (p *Policy) gatherWaitingSets(ctx context.Context, s *rule.Subject) {
	for i := range s.Predecessors {
		predecessor := &s.Predecessors[i]
		if i > 0 && s.Predecessors[i-1].Claim == predecessor.Claim {
			predecessor.Waiting = s.Predecessors[i-1].Waiting
		} else {
			predecessor.Waiting = p.Volumes.WaitingSet(ctx, s.Metadata.Namespace, predecessor.Claim.Name)
		}
	}
}
