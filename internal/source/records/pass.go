// Package records matches runners' pods with the records that their forges have of them.
// It looks only in the scopes that are granted to a runner's namespace, and asks for no token.
package records

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/memo"
	"runnergate.io/runnergate/internal/scope"
)

// Forges is what is asked of the configured forges.
type Forges interface {
	Records(ctx context.Context, forgeName string, of scope.Info) ([]scope.Record, error)
	Jobs(ctx context.Context, forgeName string, of scope.Info) ([]scope.Job, error)
	Scopes(ctx context.Context, forgeName string, matching scope.Pattern, at forge.Cursor) (forge.Page, error)
}

// Logs is what is read from the logs of running pods.
type Logs interface {
	// RegisteredName returns the name in the start-up log line, or "".
	RegisteredName(context.Context, *facts.Pod) (string, error)
	LastCause(context.Context, *facts.Pod) (facts.Cause, error)
}

// Source holds what lasts from one pass to the next. Passes must not overlap.
type Source struct {
	Forges Forges
	Store  *Store
	// Watching spreads a search over several passes, and has End write the store.
	Watching bool
	// HoldsToken, if set, reports whether a runner has the token of a scope. It settles an ambiguous name.
	HoldsToken func(context.Context, *facts.Subject, scope.Target) bool

	passes     int
	searches   map[string]*search
	lastLogged map[podRun]string
	lastQueued map[queuedJob]time.Time
}

// Pass is one scan's use of a Source. It asks about each scope once.
type Pass struct {
	*Source
	lookup func(context.Context, scope.Target) (scope.Info, error)
	logs   Logs
	// scalers are the labels for which KEDA starts runners in each scope.
	scalers map[scope.Scope][]facts.Offer
	// podsByName are the running pods with each name, in all of the scan's workloads.
	podsByName map[string][]namedPod
	logsRead   atomic.Int32
	// findNames fills in podsByName and names. It reads logs, so it waits until a rule needs them.
	findNames func()
	load      func() error // reads the store, the first time that it is called

	records memo.Map[scope.Target, []scope.Record]
	jobs    memo.Map[scope.Target, []scope.Job]

	mu      sync.Mutex
	learned entries
	names   map[types.UID]name      // by pod
	logged  map[podRun]string       // the names in start-up log lines
	queued  map[queuedJob]time.Time // when each job was first seen
}

// Begin starts a pass over the subjects.
func (src *Source) Begin(
	ctx context.Context, subjects []*facts.Subject,
	lookup func(context.Context, scope.Target) (scope.Info, error), logs Logs,
) *Pass {
	p := &Pass{
		Source: src, lookup: lookup, logs: logs, scalers: map[scope.Scope][]facts.Offer{},
		podsByName: map[string][]namedPod{}, learned: entries{}, names: map[types.UID]name{},
		logged: map[podRun]string{}, queued: map[queuedJob]time.Time{},
		load: sync.OnceValue(func() error { return src.Store.Load(ctx) }),
	}
	for _, s := range subjects {
		if !s.IsRunner() {
			continue
		}
		for _, trigger := range s.Spec.Triggers {
			if labels := strings.Fields(strings.ReplaceAll(trigger.Metadata["labels"], ",", " ")); len(labels) > 0 {
				p.scalers[s.Binding.Scope] = append(p.scalers[s.Binding.Scope], facts.Offer{Labels: labels})
			}
		}
	}
	src.passes++
	p.findNames = sync.OnceFunc(func() { p.nameAllPods(ctx, subjects) })
	return p
}

// End forgets the pods and jobs that are gone and, for the watcher, stores what is known of the subjects.
func (p *Pass) End(ctx context.Context, subjects []*facts.Subject) error {
	p.lastLogged, p.lastQueued = p.logged, p.queued
	p.forgetDeleted(subjects)
	if !p.Watching {
		return nil
	}
	if err := p.load(); err != nil {
		return err
	}
	for _, s := range subjects {
		if s.IsRunner() {
			p.learned[keyOf(s)] = p.entryOf(s)
		}
	}
	maps.DeleteFunc(p.learned, func(_ string, e entry) bool { return e.UID == "" })
	return p.Store.save(ctx, p.learned)
}

// entryOf returns what is known of a workload by now.
func (p *Pass) entryOf(s *facts.Subject) entry {
	_ = p.load() // without the store, less is known
	p.mu.Lock()
	defer p.mu.Unlock()
	if e, found := p.learned[keyOf(s)]; found {
		return e
	}
	return p.Store.get(s)
}

// remember changes a workload's entry. Records are forgotten when the scope changes.
func (p *Pass) remember(s *facts.Subject, change func(*entry)) {
	e := p.entryOf(s)
	if on, name := s.Binding.Forge.Name, s.Binding.Scope.String(); e.Forge != on || e.Scope != name {
		e = entry{UID: s.Metadata.UID, Forge: on, Scope: name}
	}
	change(&e)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.learned[keyOf(s)] = e; !s.Binding.Learned && len(e.Records) == 0 {
		p.learned[keyOf(s)] = entry{} // there is nothing to store that the manifest does not say
	}
}

// recordsOf lists a scope's records and, on Forgejo, those of the levels above it.
func (p *Pass) recordsOf(ctx context.Context, forgeName string, info scope.Info) ([]scope.Record, error) {
	return p.records.Get(scope.Target{Forge: forgeName, Scope: info.Canonical}, func() ([]scope.Record, error) {
		return p.Forges.Records(ctx, forgeName, info)
	})
}

// ownRecords leaves out the records that are known to be of another scope.
func ownRecords(records []scope.Record, info scope.Info) []scope.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r scope.Record) bool {
		return r.Scope != scope.Ref{} && r.Scope != info.Ref()
	})
}
