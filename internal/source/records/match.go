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

// name is what a pod's runner is called on the forge.
type name struct {
	text    string
	certain bool // otherwise a record with the name is a match, but the lack of one means nothing
}

// nameOf prefers the start-up log line, since a runner on a volume keeps the name of its first pod.
func (p *Pass) nameOf(ctx context.Context, s *facts.Subject, pod *facts.Pod) name {
	uid := pod.Reference.UID
	byManifest := name{cmp.Or(s.Name, pod.Reference.Name), s.NameIsCertain && !s.MayKeepIdentity()}
	if byManifest.certain || s.Flavor.ForGitHub() {
		return byManifest
	}
	p.mu.Lock()
	logged, known := p.names[uid]
	if !known {
		logged, known = p.Source.names[uid]
	}
	p.mu.Unlock()
	if !known {
		var err error
		logged, err = p.logName(ctx, pod)
		known = logged != "" || err == nil && s.Now.Sub(pod.RunningSince()) > facts.DownTime // it may yet log it
	}
	if known {
		p.mu.Lock()
		p.names[uid] = logged
		p.mu.Unlock()
	}
	seen := p.entryOf(s).Records
	if i := slices.IndexFunc(seen, func(r seenRecord) bool { return r.Pod == uid }); i >= 0 {
		logged = cmp.Or(logged, seen[i].Name)
	}
	if logged != "" {
		return name{logged, true}
	}
	return byManifest
}

// match finds a pod's record among a scope's. The status is empty if the match is ambiguous,
// and the record is nil unless exactly one can be the pod's. Names are not unique.
func (p *Pass) match(n name, records []scope.Record) (scope.RunnerStatus, *scope.Record) {
	var named, connected []scope.Record
	for _, r := range records {
		if r.Name == n.text {
			if named = append(named, r); r.Status != scope.Offline {
				connected = append(connected, r)
			}
		}
	}
	newest := func(a, b scope.Record) int { return cmp.Compare(a.ID, b.ID) }
	switch pods := max(p.pods[n.text], 1); {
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
	_ = p.load(ctx) // without the store, less is known
	all, err := p.recordsOf(ctx, s.Binding.Forge.Name, s.Answer.Info)
	if err != nil {
		return err
	}
	s.Records = own(all, s.Answer.Info)
	var matched []seenRecord
	var unknown error
	for _, pod := range s.PodsWhere((*facts.Pod).Running) {
		n := p.nameOf(ctx, s, pod)
		var record *scope.Record
		if pod.ForgeStatus, record = p.match(n, s.Records); record != nil {
			pod.RecordID = record.ID
			matched = append(matched, seenRecord{ID: record.ID, Name: record.Name, Pod: pod.Reference.UID})
		} else if pod.ForgeStatus == "" && (n.certain || !s.Flavor.ForGitHub()) {
			unknown = errors.New("its record on the forge could not be told from the others")
		}
		pod.RecordName = n.text
	}
	p.remember(s, func(e *entry) { e.Records = track(s, e.Records, matched) })
	p.addStale(ctx, s)
	if !s.Binding.Learned && !s.Written.Polled && s.ForgeStatus() == facts.Unlisted {
		if f, found, _ := p.find(ctx, s); f != nil && found != s.Answer.Canonical {
			s.Elsewhere = found
		}
	}
	return unknown
}

// hasRun reports whether the forge can know anything of the runner. One that scales from zero has no pod just now.
func hasRun(s *facts.Subject) bool {
	return len(s.Pods) == 0 || slices.ContainsFunc(s.Pods, func(p *facts.Pod) bool { return p.Started })
}
