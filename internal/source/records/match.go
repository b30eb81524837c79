package records

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
)

// match finds a pod's record among a scope's, given how many pods have its name. The status is empty
// if the match is ambiguous, and the record is nil unless exactly one can be the pod's.
func match(n name, pods int, records []scope.Record) (scope.RunnerStatus, *scope.Record) {
	var named, connected []scope.Record
	for _, r := range records {
		if r.Name == n.text {
			if named = append(named, r); r.Status != scope.Offline {
				connected = append(connected, r)
			}
		}
	}
	newest := func(a, b scope.Record) int { return cmp.Compare(a.ID, b.ID) }
	switch {
	case len(named) == 0 && n.certain:
		return facts.Unlisted, nil
	case len(named) == 0:
	case len(named) == 1 && pods == 1:
		return named[0].Status, &named[0]
	case len(connected) == 0:
		return scope.Offline, nil
	case len(connected) == 1 && pods == 1 && connected[0].ID == slices.MaxFunc(named, newest).ID:
		return connected[0].Status, &connected[0] // the others are of its earlier pods
	case len(connected) == pods && pods > 1:
		return scope.Online, nil
	}
	return "", nil
}

// AddRecords implements policy.Records.
func (p *Pass) AddRecords(ctx context.Context, s *facts.Subject) error {
	if !hasRun(s) || !s.ScopeVisible() || s.Kind == object.KindScaleSet { // ARC keeps a scale set's records itself
		return nil
	}
	all, err := p.recordsOf(ctx, s.Binding.Forge.Name, s.Answer.Info)
	if err != nil {
		return err
	}
	p.findNames()
	s.Records = ownRecords(all, s.Answer.Info)
	var matched []seenRecord
	var unknown error
	for _, pod := range s.PodsWhere((*facts.Pod).Running) {
		n := p.nameIn(ctx, s, pod)
		pods, _ := p.countPods(n.text, s, s.Binding.Forge, s.Binding.Scope)
		status, record := match(n, max(pods, 1), s.Records)
		switch {
		case pod.EarlierScope && !status.Connected():
			unknown = errors.New("it has a pod from an earlier template, which did not name this scope and forge")
		case status.Connected() && !n.mayBeConnected(s, pod.Cause):
			unknown = errUnproved
		case record != nil:
			// A pod that has not registered yet would match another cluster's runner of the same name.
			if pod.ForgeStatus, pod.RecordID = status, record.ID; n.unique || n.logged && !pod.EarlierScope {
				matched = append(matched, seenRecord{ID: record.ID, Name: record.Name, Pod: pod.Reference.UID})
			}
		case status != "":
			pod.ForgeStatus = status
		case n.certain || !s.Flavor.ForGitHub():
			unknown = errors.New("its record on the forge could not be distinguished from the others")
		}
		pod.RecordName = n.text
	}
	p.remember(s, func(e *entry) { e.Records = track(s, e.Records, matched) })
	return unknown
}

// nameIn returns a pod's name. If the scope has no record with the manifest's name, the log is read to check it.
func (p *Pass) nameIn(ctx context.Context, s *facts.Subject, pod *facts.Pod) name {
	n := p.nameOf(pod)
	if n.certain && n.unique && !n.logged && !s.Binding.Learned && !hasRecordNamed(s.Records, n.text) {
		n = p.loggedName(ctx, s, pod)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.names[pod.Reference.UID] = n
	}
	return cmp.Or(n, manifestName(s, pod))
}

func hasRecordNamed(records []scope.Record, name string) bool {
	return slices.ContainsFunc(records, func(r scope.Record) bool { return r.Name == name })
}

// hasRun reports whether the forge can know anything of the runner. One that scales from zero has no pod just now.
func hasRun(s *facts.Subject) bool {
	return len(s.Pods) == 0 || slices.ContainsFunc(s.Pods, func(p *facts.Pod) bool { return p.Started })
}
