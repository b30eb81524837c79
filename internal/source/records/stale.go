package records

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

const (
	// offlineTime is how long a record must stay offline, once its pod is gone, before it counts as stale.
	offlineTime = time.Minute
	maxTracked  = 100 // records of vanished pods, for one workload
)

// track keeps the records that the workload's pods were seen to have, for as long as the forge lists them.
func track(s *facts.Subject, before, matched []seenRecord) []seenRecord {
	var earlier []seenRecord
	for _, seen := range before {
		listed := slices.IndexFunc(s.Records, func(r scope.Record) bool { return r.ID == seen.ID && r.Name == seen.Name })
		podExists := slices.ContainsFunc(s.Pods, func(p *facts.Pod) bool { return p.Reference.UID == seen.Pod })
		switch {
		case slices.ContainsFunc(matched, func(m seenRecord) bool { return m.ID == seen.ID }), listed < 0 && !podExists:
			continue
		case podExists || s.Records[listed].Status != scope.Offline:
			seen.Offline = 0
		case seen.Offline == 0:
			seen.Offline = s.Now.Unix()
		}
		earlier = append(earlier, seen)
	}
	all := slices.Concat(earlier[max(len(earlier)-maxTracked, 0):], matched)
	slices.SortFunc(all, func(a, b seenRecord) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// AddStale is strict, since a forge deletes a record even in the middle of a job, and a name proves nothing:
// another cluster's pods can have the same ones. Only a record that was seen to be a pod's counts.
func (p *Pass) AddStale(ctx context.Context, s *facts.Subject) error {
	if len(s.Records) == 0 || s.MayKeepIdentity() || s.StoppingPods > 0 || s.Lacks(facts.Status) ||
		s.Registration.Need != runner.NeedsToken && !s.Registers() && !s.Flavor.ForGitHub() { // it may not register again
		return nil
	}
	for _, seen := range p.entryOf(s).Records {
		i := slices.IndexFunc(s.Records, func(r scope.Record) bool { return r.ID == seen.ID })
		inUse := slices.ContainsFunc(s.Pods, func(p *facts.Pod) bool { return p.RecordName == seen.Name && p.RecordID == 0 })
		if seen.Offline == 0 || s.Now.Sub(time.Unix(seen.Offline, 0)) < offlineTime || i < 0 || inUse {
			continue
		}
		jobs, err := p.jobsOf(ctx, s)
		holdsJob := slices.ContainsFunc(jobs, func(j scope.Job) bool { return j.RunnerID == seen.ID })
		if !holdsJob && (err == nil || errors.Is(err, forge.ErrNoJobList)) { // GitHub refuses to delete a busy runner
			s.Stale = append(s.Stale, s.Records[i])
		}
	}
	return nil // a record whose jobs cannot be listed is not stale
}
