package records

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/scope"
)

// ErrSkipped marks a search that went on without a scope. The forge's error is wrapped with it.
var ErrSkipped = errors.New("a granted scope could not be searched")

// Why a runner's scope is not known, although every read succeeded.
var (
	errSearching = errors.New("the forge is still being searched for its scope")
	errNotFound  = errors.New("its record was not found in the scopes that were searched")
	errAmbiguous = errors.New("several runners have its name, so its scope is ambiguous")
	errOffline   = errors.New("only an offline record has its name, and that may be another runner's")
	errUnproved  = errors.New("a connected record has its name, but its log does not show that it is that runner")
)

// Place implements policy.Records. It binds a runner that names no scope to the one that it is registered in.
func (p *Pass) Place(ctx context.Context, s *facts.Subject) error {
	p.findNames()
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
		found, err := p.find(ctx, s, s.PodsWhere((*facts.Pod).Running))
		if found.forge != nil {
			f, remembered, gone, lookupErr = found.forge, found.info.Canonical, false, nil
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
	if err != nil {
		return false
	}
	records := ownRecords(all, info)
	if p.Watching && info.Canonical.Level == scope.Instance { // scan relies on what the watcher has stored
		if below, _ := p.scopeBelow(ctx, s, f, records); !below.IsZero() {
			return true
		}
	}
	return !slices.ContainsFunc(pods, func(pod *facts.Pod) bool { return hasRecordNamed(records, p.nameOf(pod).text) })
}

// find searches the scopes that the namespace is granted for some running pods.
// The hit is zero unless exactly one scope fits beyond doubt. If there is a pod, the error then says why.
func (p *Pass) find(ctx context.Context, s *facts.Subject, pods []*facts.Pod) (hit, error) {
	if len(pods) == 0 || len(s.PossibleForges()) == 0 {
		return hit{}, nil
	}
	var hits []hit
	var skipped error
	for _, f := range s.PossibleForges() {
		found, err := p.hitsOn(ctx, f, s, pods)
		if err != nil && !errors.Is(err, ErrSkipped) {
			return hit{}, err
		}
		hits, skipped = append(hits, found...), cmp.Or(skipped, err)
	}
	found, err := p.choose(ctx, s, hits)
	if err != nil {
		return hit{}, cmp.Or(skipped, err)
	}
	return found, nil
}

// choose returns the hit that is the runner's own record, or says why none is known to be.
func (p *Pass) choose(ctx context.Context, s *facts.Subject, hits []hit) (hit, error) {
	if len(hits) == 0 {
		return hit{}, errNotFound
	}
	if slices.ContainsFunc(hits, func(h hit) bool { return !h.offline }) {
		hits = slices.DeleteFunc(hits, func(h hit) bool { return h.offline })
	}
	doubt := errAmbiguous
	for _, h := range hits {
		n := p.nameOf(h.pod)
		switch _, others := p.countPods(n.text, s, h.forge, h.info.Canonical); {
		case others > 0 || !inOneScope(hits):
		case !h.offline && !p.logAgrees(ctx, s, h.pod):
			doubt = errUnproved
		case n.unique || !h.offline && !h.partial:
			return h, nil
		case h.offline: // a name such as runner-0 may be anyone's, or an earlier pod's
			doubt = errOffline
		}
	}
	hits = slices.DeleteFunc(hits, func(h hit) bool {
		return p.HoldsToken == nil || !p.HoldsToken(ctx, s, scope.Target{Forge: h.forge.Name, Scope: h.info.Canonical})
	})
	if !inOneScope(hits) {
		return hit{}, doubt
	}
	return hits[0], nil
}

// inOneScope goes by the forge's URL, since two entries for one server see the same records.
func inOneScope(hits []hit) bool {
	return len(hits) > 0 && !slices.ContainsFunc(hits, func(h hit) bool {
		return h.info.Canonical != hits[0].info.Canonical || h.forge.URL != hits[0].forge.URL
	})
}
