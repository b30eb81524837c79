package records

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/scope"
)

// AddElsewhere finds the granted scope in which a runner is registered, if that is not the one that it names.
func (p *Pass) AddElsewhere(ctx context.Context, s *facts.Subject) (err error) {
	switch b := &s.Binding; {
	case b.Learned, s.Written.Polled && !b.Declared: // the runner itself names none
	case s.ForgeStatus() == facts.Unlisted:
		found, err := p.find(ctx, s, runsForScope(s))
		if found.forge != nil && found.info.Canonical != s.Answer.Canonical {
			s.Elsewhere = found.info.Canonical
		}
		if !errors.Is(err, errNotFound) {
			return err
		}
	case b.Scope.Level == scope.Instance && len(s.Records) > 0:
		s.Elsewhere, err = p.scopeBelow(ctx, s, b.Forge, s.Records)
	}
	return err
}

// runsForScope returns the running pods that were made for the scope that the runner names now.
func runsForScope(s *facts.Subject) []*facts.Pod {
	return s.PodsWhere(func(p *facts.Pod) bool { return p.Running() && !p.EarlierScope })
}

// scopeBelow returns the granted owner or repository that lists one of the runner's records, given the instance's.
// Gitea lists every record for the instance, and only the same ID in another list shows whose it is.
func (p *Pass) scopeBelow(
	ctx context.Context, s *facts.Subject, f *scope.KnownForge, records []scope.Record,
) (_ scope.Scope, unknown error) {
	namespace := s.Metadata.Namespace
	if !slices.ContainsFunc(f.PatternsFor(namespace), func(p scope.Pattern) bool { return p.Level() < scope.Instance }) {
		return scope.Scope{}, nil
	}
	for _, pod := range runsForScope(s) {
		n := p.nameOf(pod)
		pods, _ := p.countPods(n.text, s, f, scope.Scope{Level: scope.Instance})
		_, record := match(n, max(pods, 1), records)
		if record == nil || record.Scope != (scope.Ref{}) || record.Status == scope.Offline && !n.unique {
			continue
		}
		found, err := p.indexOf(ctx, f, s, record.ID)
		unknown = cmp.Or(unknown, err, found.skipped)
		for _, at := range found.byName[record.Name] {
			if at.id != record.ID || at.info.Canonical.Level == scope.Instance {
				continue
			}
			if !p.logAgrees(ctx, s, pod) {
				unknown = cmp.Or(unknown, errUnproved)
				continue
			}
			// It may have been renamed since the search.
			info, err := p.lookup(ctx, scope.Target{Forge: f.Name, Scope: at.info.Canonical})
			if err == nil && f.Allows(namespace, info.Canonical) {
				return info.Canonical, nil
			}
			unknown = cmp.Or(unknown, err)
		}
	}
	return scope.Scope{}, unknown
}
