package records

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/scope"
)

// waitTime is how long a job may be queued.
const waitTime = 10 * time.Minute

type queuedJob struct {
	forge string
	id    int64
}

func (p *Pass) jobsOf(ctx context.Context, s *facts.Subject) ([]scope.Job, error) {
	target := scope.Target{Forge: s.Binding.Forge.Name, Scope: s.Answer.Canonical}
	return p.jobs.Get(target, func() ([]scope.Job, error) { return p.Forges.Jobs(ctx, target.Forge, s.Answer.Info) })
}

// AddQueue implements policy.Records.
func (p *Pass) AddQueue(ctx context.Context, s *facts.Subject) error {
	if !hasRun(s) || !s.ScopeVisible() || s.Binding.Forge.Type == scope.GitHub {
		return nil
	}
	jobs, err := p.jobsOf(ctx, s)
	if err != nil {
		return err
	}
	var unknown error
	for _, job := range jobs {
		if job.Running {
			continue
		}
		firstSeen, seenBefore := p.seeQueued(queuedJob{s.Binding.Forge.Name, job.ID}, s.Now)
		if job.Created.IsZero() && !p.Watching {
			unknown = errors.New("the forge does not say how long its jobs have been queued")
		}
		// A job's age includes its wait for earlier jobs, so the watcher also wants to see it stay queued.
		if job.Created = cmp.Or(job.Created, firstSeen); s.Now.Sub(job.Created) >= waitTime && (seenBefore || !p.Watching) {
			s.Waiting = append(s.Waiting, job)
		}
	}
	if len(s.Waiting) == 0 {
		return unknown
	}
	slices.SortFunc(s.Waiting, func(a, b scope.Job) int { return a.Created.Compare(b.Created) })
	return p.addOffers(ctx, s)
}

func (p *Pass) seeQueued(job queuedJob, now time.Time) (first time.Time, seenBefore bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	first, seenBefore = p.lastQueued[job]
	p.queued[job] = cmp.Or(first, now)
	return p.queued[job], seenBefore
}

// addOffers lists the runners that the credential can see. Those of the levels above may be hidden from it.
func (p *Pass) addOffers(ctx context.Context, s *facts.Subject) error {
	for polled, offers := range p.scalers {
		if polled.Covers(s.Binding.Scope) {
			s.Offered = append(s.Offered, offers...)
		}
	}
	visible, err := p.recordsOf(ctx, s.Binding.Forge.Name, s.Answer.Info)
	for _, r := range visible {
		s.Offered = append(s.Offered, facts.Offer{Labels: r.Labels, Online: r.Status != scope.Offline})
	}
	return err
}
