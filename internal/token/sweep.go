package token

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/flight"
	"runnergate.io/runnergate/internal/scope"
)

const (
	sweepInterval = 15 * time.Second
	sweepWorkers  = 16
	// renewLife leaves the sweep time to renew some hundreds of keys, at a
	// pace that GitHub allows, before any of them falls below minLife.
	renewLife = minLife + 3*time.Minute
	// idleAge is how often a key is confirmed while no container is about to read it.
	idleAge     = time.Minute
	rolloutTime = 10 * time.Minute
	keepUnused  = 24 * time.Hour
)

// outcome is what a sweep found for one key.
type outcome struct {
	problem error
	checked time.Time
}

// sweep is one pass over all namespaces.
type sweep struct {
	*Keeper
	workers errgroup.Group
	last    map[keyRef]outcome

	mu   sync.Mutex
	next map[keyRef]outcome
}

// Start sweeps until ctx ends. It is a manager.Runnable for the leader.
func (k *Keeper) Start(ctx context.Context) error {
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		if err := k.Sweep(ctx); err != nil && ctx.Err() == nil {
			k.Log.Error(err, "could not sweep every token")
		}
	}, sweepInterval)
	return nil
}

// Problem says why the last sweep could not keep a key that pods use fresh, or returns nil.
func (k *Keeper) Problem(namespace, key string) error {
	return (*k.outcomes.Load())[keyRef{namespace, key}].problem
}

// Sweep renews the keys that pods use, blanks those whose grant has gone and
// removes those long unused. What goes wrong with one key is left for Problem.
// A panic is logged, and ends only the work on the key or namespace that caused it.
func (k *Keeper) Sweep(ctx context.Context) error {
	ctx = logr.NewContext(ctx, k.Log)
	return flight.Recover(ctx, func() error { return k.sweepAll(ctx) })
}

func (k *Keeper) sweepAll(ctx context.Context) error {
	var namespaces corev1.NamespaceList
	var secrets corev1.SecretList
	err := errors.Join(k.Cached.List(ctx, &namespaces, client.HasLabels{config.ModeLabel}), k.Cached.List(ctx, &secrets))
	if err != nil {
		return err
	}
	s := &sweep{Keeper: k, last: *k.outcomes.Load(), next: map[keyRef]outcome{}}
	s.workers.SetLimit(sweepWorkers)
	modes := map[string]config.Mode{}
	var problems []error
	for i := range secrets.Items {
		if secret := &secrets.Items[i]; secret.Name == scope.SecretName {
			problems = append(problems, flight.Recover(ctx, func() error { s.revoke(ctx, secret); return nil }))
			modes[secret.Namespace] = "" // its unused keys are removed even if it has lost its label
		}
	}
	for _, namespace := range namespaces.Items {
		if modes[namespace.Name] = k.ModeOf(&namespace); namespace.DeletionTimestamp != nil {
			delete(modes, namespace.Name)
		}
	}
	for name, mode := range modes {
		if err := flight.Recover(ctx, func() error { return s.namespace(ctx, name, mode) }); err != nil {
			problems = append(problems, fmt.Errorf("namespace %s: %w", name, err))
		}
	}
	problems = append(problems, s.workers.Wait())
	k.outcomes.Store(&s.next)
	return errors.Join(problems...)
}

// revoke blanks keys that have lost their grant.
func (s *sweep) revoke(ctx context.Context, secret *corev1.Secret) {
	for key, target := range targetsOf(secret) {
		// During a rollout, a newer replica may know of a grant that this one does not.
		writer := entryOf(secret, key).writer
		newer := writer > s.started && s.Now().Sub(time.Unix(writer, 0)).Abs() < rolloutTime
		if !newer && !s.Directory.Allows(secret.Namespace, target) {
			s.blank(ctx, secret, key, ErrNotGranted)
		}
	}
}

func (s *sweep) namespace(ctx context.Context, name string, mode config.Mode) error {
	secret, secretErr := read(ctx, s.Cached, name)
	pods, err := s.Pods(ctx, name)
	if err = errors.Join(secretErr, err); err != nil {
		return err
	}
	uses, targets := usesOf(pods, s.Directory), targetsOf(secret)
	err = s.collectUnused(ctx, secret, uses)
	if mode == "" {
		clear(uses) // nothing is renewed here
	}
	for key, u := range uses {
		r := request{keyRef: keyRef{name, key}, target: u.target, create: mode == config.Enforce}
		s.spawn(ctx, r.keyRef, func() outcome { return s.renewUsed(ctx, secret, r, u.waiting) })
	}
	for key, target := range targets {
		if _, used := uses[key]; !used {
			r := request{keyRef: keyRef{name, key}, target: target}
			s.spawn(ctx, r.keyRef, func() outcome { return s.checkUnused(ctx, secret, r) })
		}
	}
	return err
}

// renewUsed asks GitHub about a missing scope less often: each 404 counts against its hourly limit.
func (s *sweep) renewUsed(ctx context.Context, secret *corev1.Secret, r request, waiting bool) outcome {
	last := s.last[r.keyRef]
	if errors.Is(last.problem, scope.ErrMissing) && s.Directory.Named(r.target.Forge).Type == scope.GitHub &&
		s.Now().Sub(last.checked) < idleAge {
		return last
	}
	return outcome{problem: s.renew(ctx, secret, r, waiting), checked: s.Now()}
}

func (s *sweep) spawn(ctx context.Context, at keyRef, work func() outcome) {
	s.workers.Go(func() error {
		var result outcome
		if err := flight.Recover(ctx, func() error { result = work(); return nil }); err != nil {
			result.problem = err
		}
		if result.problem != nil && s.last[at].problem == nil {
			s.Log.Info("a token cannot be kept fresh",
				"namespace", at.namespace, "key", at.key, "reason", result.problem.Error())
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.next[at] = result
		return nil
	})
}

func (s *sweep) renew(ctx context.Context, secret *corev1.Secret, r request, waiting bool) error {
	held := entryOf(secret, r.key)
	r.need = forge.Need{MaxAge: forge.Fresh, MinLife: renewLife}
	// After a restart the cache is empty, but a key with a token shows that its scope existed.
	r.need.Known = held.value != "" && !errors.Is(s.last[r.keyRef].problem, scope.ErrMissing)
	now := s.Forges.Now(r.target.Forge)
	if held.lasts(now, renewLife) || held.value != "" && held.expires == 0 && !waiting {
		r.need.MaxAge = idleAge
	}
	err := s.ensureKey(ctx, secret, r)
	if forge.CauseOf(err) != "" && held.lasts(now, minLife) {
		return nil // still fresh, and the next sweep tries again
	}
	return err
}

// checkUnused blanks a working token that no pod uses if its scope moves out of the grants.
func (s *sweep) checkUnused(ctx context.Context, secret *corev1.Secret, r request) outcome {
	held, last := entryOf(secret, r.key), s.last[r.keyRef]
	works := held.value != "" && held.expires == 0 || held.lasts(s.Forges.Now(r.target.Forge), 0)
	if !works || s.Now().Sub(last.checked) < idleAge || !s.Directory.Allows(r.namespace, r.target) {
		return outcome{checked: last.checked}
	}
	r.need.MaxAge = idleAge
	if _, err := s.resolve(ctx, r); errors.Is(err, ErrMoved) {
		s.blank(ctx, secret, r.key, err)
	}
	return outcome{checked: s.Now()}
}

// collectUnused records which keys are unused, and removes those that have been for a day.
// It writes nothing if the Secret has changed, since that may have been for a pod that is being admitted.
func (s *sweep) collectUnused(ctx context.Context, secret *corev1.Secret, uses map[string]use) error {
	c := newChange(secret.ResourceVersion)
	for key, target := range targetsOf(secret) {
		e := entryOf(secret, key)
		switch _, used := uses[key]; {
		case used && e.unusedSince != 0:
			e.unusedSince = 0
			c.setAnnotation(key, e.annotation(target))
		case used:
		case e.unusedSince == 0:
			e.unusedSince = s.Now().Unix()
			c.setAnnotation(key, e.annotation(target))
		case s.Now().Sub(time.Unix(e.unusedSince, 0)) >= keepUnused:
			c.remove(key)
		}
	}
	if err := s.patch(ctx, secret.Namespace, c); !errors.Is(err, errChanged) && !errors.Is(err, errNoSecret) {
		return err
	}
	return nil
}
