package records

import (
	"context"
	"errors"
	"slices"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/scope"
)

var errSearching = errors.New("the forge is still being searched for its scope")

// Place implements policy.Records. It binds a runner that names no scope to the one that it is registered in.
func (p *Pass) Place(ctx context.Context, s *facts.Subject) error {
	_ = p.load(ctx) // without the store, the runner is searched for
	f, remembered := p.entryOf(s).target(s)
	var info scope.Info
	var lookupErr error
	if f != nil {
		info, lookupErr = p.lookup(ctx, scope.Target{Forge: f.Name, Scope: remembered})
		if lookupErr == nil && f.Allows(s.Metadata.Namespace, info.Canonical) {
			remembered = info.Canonical // a runner follows a rename
		}
	}
	gone := errors.Is(lookupErr, scope.ErrMissing)
	if f == nil || gone || lookupErr == nil && p.hasLeft(ctx, s, f, info) {
		other, found, err := p.find(ctx, s)
		if other != nil && (other != f || found != remembered) {
			f, remembered, gone, lookupErr = other, found, false, nil
		} else if f == nil {
			return err
		}
	}
	s.Learn(f, remembered)
	p.remember(s, func(e *entry) { e.Gone = gone || e.Gone && lookupErr != nil })
	return nil
}

// hasLeft reports whether the remembered scope lists none of the running pods, as when the runner has a new token.
func (p *Pass) hasLeft(ctx context.Context, s *facts.Subject, f *scope.KnownForge, info scope.Info) bool {
	pods := s.PodsWhere((*facts.Pod).Running)
	if len(pods) == 0 || !f.Allows(s.Metadata.Namespace, info.Canonical) {
		return false
	}
	all, err := p.recordsOf(ctx, f.Name, info)
	return err == nil && !slices.ContainsFunc(pods, func(pod *facts.Pod) bool {
		name := p.nameOf(ctx, s, pod).text
		return slices.ContainsFunc(own(all, info), func(r scope.Record) bool { return r.Name == name })
	})
}

// find searches the scopes that the namespace is granted for the runner's pods.
// The forge is nil unless exactly one scope fits.
func (p *Pass) find(ctx context.Context, s *facts.Subject) (*scope.KnownForge, scope.Scope, error) {
	forges, pods := s.PossibleForges(), s.PodsWhere((*facts.Pod).Running)
	if len(forges) == 0 || len(pods) == 0 {
		return nil, scope.Scope{}, nil
	}
	var names []string
	for _, pod := range pods {
		names = append(names, p.nameOf(ctx, s, pod).text)
	}
	var connected, offline []hit
	for _, f := range forges {
		hits, err := p.hitsOn(ctx, f, s, names)
		if err != nil {
			return nil, scope.Scope{}, err
		}
		for _, h := range hits {
			if h.forge = f; h.offline {
				offline = append(offline, h)
			} else {
				connected = append(connected, h)
			}
		}
	}
	if len(connected) == 0 {
		connected = offline
	}
	if len(connected) == 0 {
		return nil, scope.Scope{}, nil
	}
	// Two entries for one server see the same records.
	differs := func(h hit) bool { return h.scope != connected[0].scope || h.forge.URL != connected[0].forge.URL }
	ownPods := func(name string) bool {
		return p.pods[name] <= len(slices.DeleteFunc(slices.Clone(names), func(n string) bool { return n != name }))
	}
	if slices.ContainsFunc(connected, differs) || !slices.ContainsFunc(names, ownPods) {
		return nil, scope.Scope{}, errors.New("several runners have its name, so its scope is ambiguous")
	}
	return connected[0].forge, connected[0].scope, nil
}
