package policy

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// gatherers has one entry for each kind of fact that takes I/O. A later one may depend on an earlier one.
var gatherers = []struct {
	kind   facts.Kinds
	gather gatherer
}{
	{facts.Claims, (*Policy).gatherClaims},
	{facts.Scaling, (*Policy).gatherAutoscaler},
	{facts.Scripts, (*Policy).gatherScripts},
	{facts.Volumes, (*Policy).gatherVolumes},
	{facts.ClaimUsers, (*Policy).gatherClaimUsers},
	{facts.Forge, (*Policy).gatherAnswer},
	{facts.Versions, (*Policy).gatherVersion},
	{facts.Keys, (*Policy).gatherKeys},
	{facts.Refusals, fromCluster(Cluster.AddRefusal)},
	{facts.Evictions, fromCluster(Cluster.AddEvictions)},
	{facts.Listener, fromCluster(Cluster.AddListener)},
	{facts.Logs, func(p *Policy, ctx context.Context, s *facts.Subject) error { return p.Logs.AddCauses(ctx, s) }},
	{facts.Records, fromRecords(Records.AddRecords)},
	{facts.Stale, fromRecords(Records.AddStale)},
	{facts.Elsewhere, fromRecords(Records.AddElsewhere)},
	{facts.Queue, fromRecords(Records.AddQueue)},
	{facts.Belongings, (*Policy).gatherBelongings},
	{facts.Stranded, fromCluster(Cluster.AddDeletionError)},
}

type gatherer = func(*Policy, context.Context, *facts.Subject) error

func fromCluster(add func(Cluster, context.Context, *facts.Subject) error) gatherer {
	return func(p *Policy, ctx context.Context, s *facts.Subject) error { return add(p.Cluster, ctx, s) }
}

func fromRecords(add func(Records, context.Context, *facts.Subject) error) gatherer {
	return func(p *Policy, ctx context.Context, s *facts.Subject) error { return add(p.Records, ctx, s) }
}

// gather asks the sources for the wanted facts. What a source fails to give is marked unknown, never guessed.
func (p *Policy) gather(ctx context.Context, s *facts.Subject, wanted facts.Kinds) {
	for _, g := range gatherers {
		if wanted&g.kind == 0 {
			continue
		}
		if err := g.gather(p, ctx, s); err != nil {
			s.MarkUnknown(g.kind, err)
		}
	}
}

func (p *Policy) gatherAnswer(ctx context.Context, s *facts.Subject) error {
	switch {
	case !s.CanLearn():
	case p.Records != nil:
		if err := p.Records.Place(ctx, s); err != nil {
			s.MarkUnknown(facts.FromRecords, err)
		}
	case p.Memory != nil: // admission makes no call for a learned scope
		p.Memory.Recall(s)
		return nil
	}
	if !s.Binding.Granted { // a namespace must not learn what else exists
		return nil
	}
	info, err := p.Forges.Lookup(ctx, s.Binding.Target())
	if s.Answer = (&facts.Answer{Info: info, Err: err}); s.ScopeMissing() {
		return nil
	}
	return err
}

func (p *Policy) gatherVersion(ctx context.Context, s *facts.Subject) (err error) {
	if version, _ := s.GitHubVersion(); version != "" && s.ScopeVisible() && s.Binding.Forge.Type == scope.GitHub {
		s.Deprecation, err = p.Forges.Deprecation(ctx, s.Binding.Target(), version)
	}
	// An Enterprise Server, or a credential without the right, will never give dates. That is an answer.
	if cause := forge.CauseOf(err); cause == forge.Refused || cause == forge.WrongType {
		return nil
	}
	return err
}

func (p *Policy) gatherClaims(ctx context.Context, s *facts.Subject) error {
	for _, claim := range s.RollingClaims() {
		modes, exists, err := p.accessModes(ctx, s, claim)
		if err != nil {
			return errors.New("its claims could not be read")
		}
		if s.AccessModes == nil {
			s.AccessModes = map[string][]corev1.PersistentVolumeAccessMode{}
		}
		if exists {
			s.AccessModes[claim] = modes
		}
	}
	return nil
}

// accessModes prefers a claim in the input, which would replace the one in the cluster.
func (p *Policy) accessModes(
	ctx context.Context, s *facts.Subject, claim string,
) ([]corev1.PersistentVolumeAccessMode, bool, error) {
	if s.Input != nil {
		if found := s.Input.Claim(claim); found != nil {
			return found.Spec.AccessModes, true, nil
		}
	}
	if p.Claims == nil {
		return nil, false, nil
	}
	return p.Claims.AccessModes(ctx, s.Metadata.Namespace, claim)
}

func (p *Policy) gatherAutoscaler(ctx context.Context, s *facts.Subject) (err error) {
	switch {
	case !s.IsRunner() || s.SharedStateVolume() == "": // no rule cares how other workloads scale
	case s.Input != nil:
		s.Autoscaler = s.Input.Autoscaler()
	case p.Autoscalers != nil:
		s.Autoscaler, err = p.Autoscalers.Autoscaler(ctx, s)
	}
	return err
}

func (*Policy) gatherScripts(_ context.Context, s *facts.Subject) error {
	if s.Input != nil && s.IsRunner() && (s.Registration.Reason != "" || s.SharedStateVolume() != "") {
		detailed := facts.Subject{Workload: runner.ReadWith(s.Object, s.Input)}
		s.SuggestedTokenEnv, s.FilesMoveState = detailed.Workload.SuggestedTokenEnv(), detailed.SharedStateVolume() == ""
	}
	return nil
}

func (p *Policy) gatherClaimUsers(ctx context.Context, s *facts.Subject) (err error) {
	if s.IsClaim() && len(s.Predecessors) > 0 {
		if s.ClaimUsers, err = p.Volumes.ClaimUsers(ctx, s.Metadata.Namespace, s.Metadata.Name); err != nil {
			return errors.New("the workloads that use it could not be read")
		}
	}
	return nil
}

// gatherKeys leaves a new pod's key to Admit, which writes it only once nothing denies the pod.
func (p *Policy) gatherKeys(ctx context.Context, s *facts.Subject) error {
	if p.Cluster == nil {
		return nil
	}
	return p.Cluster.AddKeyProblems(ctx, s)
}

func (p *Policy) gatherBelongings(ctx context.Context, s *facts.Subject) error {
	if !s.ScopeMissing() && !s.WantsCleanup {
		return nil
	}
	return p.Cluster.AddBelongings(ctx, s)
}
