package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

const (
	// callsPerPass bounds the watcher's search, which goes on in the next pass.
	callsPerPass = 200
	// A runner that was not found is searched for again after a delay that doubles.
	firstDelay = time.Minute
	maxDelay   = time.Hour
	// maxFailures is how many passes try one scope, before the search goes on without it.
	maxFailures = 3
)

// location is where a search saw a record.
type location struct {
	info scope.Info
	id   int64
}

// hit is a record that has the name of a runner's pod.
type hit struct {
	forge   *scope.KnownForge
	info    scope.Info
	pod     *facts.Pod
	offline bool
	partial bool // the search left out a scope whose list failed
}

// index is what a run has read.
type index struct {
	byName map[string][]location
	// newest is the instance's highest ID before any scope was read. A later record may be of one that was read too early.
	newest int64
	// skipped says why a scope was not read. If that scope's list failed but is not refused, partial is set too.
	skipped error
	partial bool
}

// search reads the records of every scope that some patterns match. No forge can be asked for a runner by name.
type search struct {
	mu    sync.Mutex
	index index             // from the last finished run
	asked map[types.UID]int // the pass that began the first run for each workload
	next  time.Time         // when a runner that has asked before may start another run
	delay time.Duration
	run   *run // nil between runs
	err   error
	// The passes in which the last run began and last advanced, and in which the run behind index began.
	began, advanced, indexed int
}

// run is one reading of all the scopes.
type run struct {
	index
	patterns      []scope.Pattern // that are left: the instance first and last
	cursor        forge.Cursor
	scopes        []scope.Info
	failures      int            // of the next scope
	belowInstance map[int64]bool // the IDs of the records found in an owner or repository
	// complete is set while every scope below the instance is being read. Gitea lists all records for the
	// instance, and does not say whose they are, so a record is the instance's only if it is nobody else's.
	complete bool
	// ordered is set if the instance is read before and after the other scopes.
	ordered bool
}

// hitsOn returns the records of one forge with the pods' names. A search may be an hour old, so each is read again.
// With ErrSkipped, it returns those of the other scopes.
func (p *Pass) hitsOn(ctx context.Context, f *scope.KnownForge, s *facts.Subject, pods []*facts.Pod) ([]hit, error) {
	found, err := p.indexOf(ctx, f, s, 0)
	var hits []hit
	for _, pod := range pods {
		for _, at := range found.byName[p.nameOf(pod).text] {
			records, err := p.recordsOf(ctx, f.Name, at.info)
			if err != nil && !errors.Is(err, forge.ErrNotFound) {
				return nil, err
			}
			if i := slices.IndexFunc(records, func(r scope.Record) bool { return r.ID == at.id }); i >= 0 {
				hits = append(hits, hit{f, at.info, pod, records[i].Status == scope.Offline, found.partial})
			}
		}
	}
	return hits, cmp.Or(err, found.skipped)
}

// indexOf returns the records of the scopes that a runner's namespace is granted, and searches for them if that is due.
// A record never changes its scope, so no search is due for a caller that wants one ID which the last one covered.
func (p *Pass) indexOf(ctx context.Context, f *scope.KnownForge, s *facts.Subject, id int64) (index, error) {
	patterns := f.PatternsFor(s.Metadata.Namespace)
	se := p.searchFor(fmt.Sprint(f.Name, patterns))
	se.mu.Lock()
	defer se.mu.Unlock()
	if id != 0 && id <= se.index.newest && se.index.skipped == nil {
		return se.index, nil
	}
	isNew := se.asked[s.Metadata.UID] == 0
	if se.run == nil && se.advanced != p.passes && (isNew || s.Now.After(se.next)) {
		if se.delay = min(2*se.delay, maxDelay); isNew {
			se.delay = firstDelay
		}
		se.run, se.began = newRun(patterns), p.passes
	}
	if isNew && se.began == p.passes { // an earlier run may have read its scope before it registered
		se.asked[s.Metadata.UID] = se.began
	}
	if se.run != nil && se.advanced != p.passes {
		se.advanced = p.passes
		if se.err = p.advance(ctx, f.Name, se.run); se.err == nil {
			se.index, se.indexed, se.run, se.next = se.run.index, se.began, nil, time.Now().Add(se.delay)
		}
	}
	if asked := se.asked[s.Metadata.UID]; asked == 0 || asked > se.indexed {
		return index{}, cmp.Or(se.err, errSearching)
	}
	return se.index, nil // a finding stays while the search is repeated
}

func (p *Pass) searchFor(key string) *search {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.searches == nil {
		p.searches = map[string]*search{}
	}
	if p.searches[key] == nil {
		p.searches[key] = &search{asked: map[types.UID]int{}}
	}
	return p.searches[key]
}

// forgetDeleted removes the workloads that are gone from each search.
func (p *Pass) forgetDeleted(subjects []*facts.Subject) {
	exists := map[types.UID]bool{}
	for _, s := range subjects {
		if s.IsRunner() {
			exists[s.Metadata.UID] = true
		}
	}
	for _, se := range p.searches {
		maps.DeleteFunc(se.asked, func(uid types.UID, _ int) bool { return !exists[uid] })
	}
}

func newRun(patterns []scope.Pattern) *run {
	has := func(glob string) bool {
		return slices.ContainsFunc(patterns, func(p scope.Pattern) bool { return p.String() == glob })
	}
	slices.SortStableFunc(patterns, func(a, b scope.Pattern) int { return cmp.Compare(a.Level(), b.Level()) })
	r := &run{patterns: patterns, index: index{byName: map[string][]location{}}, belowInstance: map[int64]bool{}}
	r.complete = has("*") && has("*/*") && has("@instance")
	if r.ordered = has("@instance") && len(patterns) > 1; r.ordered {
		r.patterns = slices.Insert(patterns, 0, patterns[len(patterns)-1])
	}
	return r
}

// advance reads scopes until the run is finished, and otherwise says why it has stopped.
func (p *Pass) advance(ctx context.Context, forgeName string, r *run) error {
	for calls := 0; len(r.scopes)+len(r.patterns) > 0; calls++ {
		if p.Watching && calls >= callsPerPass {
			return errSearching
		}
		var err error
		if len(r.scopes) > 0 {
			err = p.readScope(ctx, forgeName, r)
		} else {
			err = p.readPage(ctx, forgeName, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skip notes that the run goes on without some scopes. A lasting reason is one that a retry would not change.
func (r *run) skip(reason error, lasting bool) {
	if r.skipped == nil || !lasting {
		r.skipped = fmt.Errorf("%w: %w", ErrSkipped, reason)
	}
	r.complete, r.partial = false, r.partial || !lasting
}

func (p *Pass) readPage(ctx context.Context, forgeName string, r *run) error {
	page, err := p.Forges.Scopes(ctx, forgeName, r.patterns[0], r.cursor)
	if forge.CauseOf(err) == forge.NotAllowed {
		r.skip(err, true)
	} else if err != nil {
		return err
	}
	if r.scopes, r.cursor = page.Scopes, page.Next; r.cursor == (forge.Cursor{}) {
		r.patterns = r.patterns[1:]
	}
	return nil
}

func (p *Pass) readScope(ctx context.Context, forgeName string, r *run) error {
	info, read := r.scopes[0], p.recordsOf
	if r.ordered { // a list from earlier in the pass will not do
		read = p.Forges.Records
	}
	records, err := read(ctx, forgeName, info)
	if err != nil {
		lasting := forge.CauseOf(err) == forge.NotAllowed || errors.Is(err, forge.ErrNotFound)
		if r.failures++; !lasting && r.failures < maxFailures {
			return err
		}
		if !info.ActionsOff { // a scope with Actions switched off has no working runner to miss
			r.skip(err, lasting)
		}
	}
	r.scopes, r.failures = r.scopes[1:], 0
	isInstance := info.Canonical.Level == scope.Instance
	for _, record := range ownRecords(records, info) {
		switch mayBeOthers := isInstance && record.Scope == (scope.Ref{}); {
		case isInstance && len(r.patterns) > 0:
			r.newest = max(r.newest, record.ID)
		case !mayBeOthers || r.complete && !r.belowInstance[record.ID] && record.ID <= r.newest:
			r.belowInstance[record.ID] = true
			r.byName[record.Name] = append(r.byName[record.Name], location{info, record.ID})
		}
	}
	return nil
}
