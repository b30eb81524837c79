package records

import (
	"cmp"
	"context"
	"fmt"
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
)

// hit is a scope that has a record with some name.
type hit struct {
	forge   *scope.KnownForge
	scope   scope.Scope
	offline bool
}

// search reads the records of every scope that some patterns match. No forge can be asked for a runner by name.
type search struct {
	mu    sync.Mutex
	index map[string][]hit // by name, from the last complete run
	asked map[types.UID]bool
	next  time.Time // when a runner that has asked before may start another run
	delay time.Duration
	run   *run // nil between runs
	err   error
}

// run is one reading of all the scopes.
type run struct {
	patterns []scope.Pattern // that are left, the instance last
	cursor   forge.Cursor
	scopes   []scope.Info
	index    map[string][]hit
	placed   map[int64]bool // the records that were found below the instance
	// complete is set while every scope below the instance is being read. Gitea lists all records for the
	// instance, and does not say whose they are, so a record is the instance's only if it is nobody else's.
	complete bool
}

// hitsOn returns the scopes of one forge that have records with the names.
func (p *Pass) hitsOn(ctx context.Context, f *scope.KnownForge, s *facts.Subject, names []string) ([]hit, error) {
	patterns := f.PatternsFor(s.Metadata.Namespace)
	se := p.searchFor(fmt.Sprint(f.Name, patterns))
	se.mu.Lock()
	defer se.mu.Unlock()
	uid := s.Metadata.UID
	if isNew := !se.asked[uid]; se.run == nil && !p.searchedNow(se, false) && (isNew || s.Now.After(se.next)) {
		if se.delay = min(2*se.delay, maxDelay); isNew {
			se.delay = firstDelay
		}
		se.run = newRun(patterns)
	}
	se.asked[uid] = true
	if se.run != nil && !p.searchedNow(se, true) {
		if se.err = p.advance(ctx, f.Name, se.run); se.err == nil {
			se.index, se.run, se.next = se.run.index, nil, time.Now().Add(se.delay)
		}
	}
	if se.run != nil {
		return nil, se.err
	}
	var hits []hit
	for _, name := range names {
		hits = append(hits, se.index[name]...)
	}
	return hits, nil
}

func (p *Pass) searchFor(key string) *search {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.searches == nil {
		p.searches = map[string]*search{}
	}
	if p.searches[key] == nil {
		p.searches[key] = &search{asked: map[types.UID]bool{}}
	}
	return p.searches[key]
}

// searchedNow reports whether this pass has worked on the search, and may mark that it does so now.
func (p *Pass) searchedNow(se *search, mark bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	already := p.searched[se]
	p.searched[se] = already || mark
	return already
}

func newRun(patterns []scope.Pattern) *run {
	has := func(glob string) bool {
		return slices.ContainsFunc(patterns, func(p scope.Pattern) bool { return p.String() == glob })
	}
	slices.SortStableFunc(patterns, func(a, b scope.Pattern) int { return cmp.Compare(a.Level(), b.Level()) })
	return &run{patterns: patterns, index: map[string][]hit{}, placed: map[int64]bool{}, complete: has("*") && has("*/*")}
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

func (p *Pass) readPage(ctx context.Context, forgeName string, r *run) error {
	page, err := p.Forges.Scopes(ctx, forgeName, r.patterns[0], r.cursor)
	if forge.CauseOf(err) == forge.NotAllowed {
		r.complete = false
	} else if err != nil {
		return err
	}
	if r.scopes, r.cursor = page.Scopes, page.Next; r.cursor == (forge.Cursor{}) {
		r.patterns = r.patterns[1:]
	}
	return nil
}

func (p *Pass) readScope(ctx context.Context, forgeName string, r *run) error {
	info := r.scopes[0]
	records, err := p.recordsOf(ctx, forgeName, info)
	if forge.CauseOf(err) == forge.NotAllowed {
		r.complete = r.complete && info.ActionsOff
	} else if err != nil {
		return err
	}
	for _, record := range own(records, info) {
		mayBeOthers := info.Canonical.Level == scope.Instance && record.Scope == scope.Ref{}
		if mayBeOthers && (!r.complete || r.placed[record.ID]) {
			continue
		}
		r.placed[record.ID] = true
		r.index[record.Name] = append(r.index[record.Name], hit{scope: info.Canonical,
			offline: record.Status == scope.Offline})
	}
	r.scopes = r.scopes[1:]
	return nil
}
