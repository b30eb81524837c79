// Package scan reads a live cluster and applies the rules to what it finds. It writes nothing.
package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/cluster"
	"runnergate.io/runnergate/internal/memo"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/scope"
)

// inFlight bounds the calls to forges and kubelets that run at once.
const inFlight = 8

// Scanner scans one cluster.
type Scanner struct {
	API    *cluster.API
	Policy policy.Policy

	// Storage, if set, spares listing the claims and volumes.
	Storage *cluster.Storage
	// KeyProblem, if set, says why a key of the token Secret is not being served.
	KeyProblem func(namespace, key string) error
	// SearchEverything searches every kind, and not only workloads, for other users of an orphaned runner's objects.
	SearchEverything bool
	// Progress, if set, is told of each step.
	Progress func(step string)
}

// Selection says what to scan.
type Selection struct {
	All        bool
	Namespaces []string
	// Homeless adds the volumes whose claim's namespace is gone. All includes them.
	Homeless bool
	// Suspects are runners whose logs are read however many others there are.
	Suspects map[types.UID]bool
}

func (s Selection) has(namespace string) bool {
	return s.All || slices.Contains(s.Namespaces, namespace)
}

// lists returns the namespaces to list in, where "" is all of them.
func (s Selection) lists() []string {
	const fewNamespaces = 10 // beyond this, one wide list is cheaper than many narrow ones
	if s.All || len(s.Namespaces) > fewNamespaces {
		return []string{""}
	}
	return s.Namespaces
}

// Result is what one scan found.
type Result struct {
	// Subjects are the runners, the stranded volumes and other objects with our annotations, in a stable order.
	Subjects []*rule.Subject
	// Findings has the findings of each subject.
	Findings [][]rule.Finding
	// Unseen says what could not be read, a line each.
	Unseen []string
	// UnseenKinds are the kinds that could not be listed.
	UnseenKinds map[string]bool
}

// pass is the state of one scan.
type pass struct {
	Scanner
	selection Selection
	groups    map[string]string
	inventory inventory
	listened  int

	mu          sync.Mutex
	unseen      map[string]bool
	unseenKinds map[string]bool

	keys            memo.Map[string, map[string]bool]
	references      memo.Map[string, *cluster.References]
	claims          memo.Map[string, *corev1.PersistentVolumeClaimList]
	externalSecrets memo.Map[string, []externalSecret]
}

// Take scans. What the caller has no right to see is noted and passed over; any other failure to list is an error.
func (s Scanner) Take(ctx context.Context, selection Selection) (*Result, error) {
	p := &pass{Scanner: s, selection: selection, inventory: newInventory(), unseen: map[string]bool{}, unseenKinds: map[string]bool{}}
	var err error
	if p.groups, err = s.API.Groups(ctx); err != nil {
		return nil, fmt.Errorf("reach the cluster: %w", err)
	}
	lists, listCtx := errgroup.WithContext(ctx)
	lists.Go(recovering(func() error { return p.listStorage(listCtx) }))
	lists.Go(recovering(func() error { return p.listWorkloads(listCtx) }))
	if err := lists.Wait(); err != nil {
		return nil, err
	}
	p.connectPolicy()
	subjects := append(p.workloadSubjects(), p.volumeSubjects(ctx)...)
	result, err := p.judge(ctx, subjects)
	return result, cmp.Or(err, ctx.Err())
}

// recovering turns a panic into an error. In a goroutine of its own, it would end the server.
func recovering(work func() error) func() error {
	return func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic in the scan: %v\n%s", cause, debug.Stack())
			}
		}()
		return work()
	}
}

func (p *pass) step(format string, args ...any) {
	if p.Progress != nil {
		p.Progress(fmt.Sprintf(format, args...))
	}
}

// note records what could not be read. The error's own text is left out: a kubelet's may quote a log.
func (p *pass) note(what string, err error) {
	why := "the request failed"
	if apierrors.IsForbidden(err) {
		why = "not permitted"
	}
	p.noteBecause(what, why)
}

func (p *pass) noteBecause(what, why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unseen[what+" ("+why+")"] = true
}

// listed notes a kind that may not be listed, and passes on any other error.
func (p *pass) listed(kind, resource string, err error) error {
	if err == nil {
		return nil
	}
	if !apierrors.IsForbidden(err) {
		return fmt.Errorf("list %s: %w", resource, err)
	}
	p.note(resource, err)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unseenKinds[kind] = true
	return nil
}

func (p *pass) judge(ctx context.Context, subjects []*rule.Subject) (*Result, error) {
	slices.SortFunc(subjects, func(a, b *rule.Subject) int {
		return cmp.Or(cmp.Compare(a.Metadata.Namespace, b.Metadata.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Metadata.Name, b.Metadata.Name))
	})
	found := make([][]rule.Finding, len(subjects))
	var workers errgroup.Group
	workers.SetLimit(inFlight)
	for i, s := range subjects {
		p.step("checking %d of %d", i+1, len(subjects))
		listen := p.listensTo(s) // in order, so that each scan picks the same runners
		workers.Go(recovering(func() error {
			found[i] = p.examine(ctx, s, listen)
			return nil
		}))
	}
	err := workers.Wait()
	return &Result{Subjects: subjects, Findings: found, Unseen: slices.Sorted(maps.Keys(p.unseen)), UnseenKinds: p.unseenKinds}, err
}

// examine adds the facts that are only worth fetching for some runners, and applies the rules.
func (p *pass) examine(ctx context.Context, s *rule.Subject, listen bool) []rule.Finding {
	var info scope.Info
	var err error
	if s.Binding.Granted {
		info, err = p.Policy.Forges.Lookup(ctx, s.Binding.Target())
	}
	if errors.Is(err, scope.ErrMissing) {
		p.findBelongings(ctx, s)
	}
	pods := diagnosis{pass: p, subject: s, scopeCreated: info.Created, listen: listen}
	pods.run(ctx)
	return p.Policy.Inspect(ctx, s)
}

// connectPolicy points the policy at what was listed.
func (p *pass) connectPolicy() {
	p.Policy.Claims, p.Policy.Volumes = nil, nil
	if !p.unseenKinds[kindClaim] {
		p.Policy.Claims = p.Storage
		if !p.unseenKinds[kindVolume] {
			p.Policy.Volumes = p.Storage
		}
	}
	p.Policy.Forges = policy.AskOnce(p.Policy.Forges)
}
