// Package token keeps the registration tokens in each namespace's Secret fresh.
// The Secret is the only record: nothing here remembers what it wrote.
package token

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/flight"
	"runnergate.io/runnergate/internal/scope"
)

const (
	// minLife is what a token that expires must have left when a pod is admitted.
	minLife      = 30 * time.Minute
	writeTimeout = 10 * time.Second
)

// Reasons for which a key is refused. Neither names what the scope is called now.
var (
	ErrNotGranted = errors.New("the scope is not granted to this namespace")
	ErrMoved      = errors.New("the scope has moved to a name that is not granted to this namespace")
)

var errAudit = errors.New("audit mode creates no key")

// Options are what a Keeper works with.
type Options struct {
	Cached    client.Reader // of the Secrets and labelled namespaces; what it returns is never modified
	Pods      func(ctx context.Context, namespace string) ([]*facts.TokenRefs, error)
	Live      client.Client // must read from the API server, not from a cache
	Forges    *forge.Set
	Directory scope.Directory
	ModeOf    func(*corev1.Namespace) config.Mode
	Log       logr.Logger
	Now       func() time.Time // defaults to time.Now
}

// Keeper writes keys for the webhook and, on the leader, renews and removes them.
type Keeper struct {
	Options

	started  int64
	writes   singleflight.Group
	batches  batches
	outcomes atomic.Pointer[map[keyRef]outcome] // of the last sweep
}

// keyRef is a key in one namespace's Secret.
type keyRef struct{ namespace, key string }

// request asks for one key to be fresh.
type request struct {
	keyRef
	target scope.Target
	need   forge.Need
	create bool // the key, and the Secret, may be created
}

// NewKeeper returns a Keeper.
func NewKeeper(options Options) *Keeper {
	if options.Now == nil {
		options.Now = time.Now
	}
	k := &Keeper{Options: options, started: options.Now().Unix()}
	k.outcomes.Store(&map[keyRef]outcome{})
	return k
}

// Ensure returns nil once the target's key is fresh in the namespace's Secret.
// An error's text is one clause, fit to show to the namespace.
func (k *Keeper) Ensure(ctx context.Context, namespace string, t scope.Target) error {
	secret, err := read(ctx, k.Cached, namespace)
	if err != nil {
		return err
	}
	need := forge.Need{MaxAge: forge.Fresh, MinLife: minLife}
	return k.ensureKey(ctx, secret, request{keyRef: keyRef{namespace, t.Key()}, target: t, need: need, create: true})
}

// ensureKey does nothing if the cached Secret is right. If it is not, the cache
// may only be behind, so a write is decided on a live read.
func (k *Keeper) ensureKey(ctx context.Context, cached *corev1.Secret, r request) error {
	if !k.Directory.Allows(r.namespace, r.target) {
		return ErrNotGranted
	}
	if _, present := cached.Data[r.key]; !present && !r.create {
		return errAudit
	}
	held := entryOf(cached, r.key)
	wanted, err := k.wanted(ctx, r, held)
	if err == nil && wanted != held {
		err = k.write(ctx, r)
	}
	if errors.Is(err, ErrMoved) {
		k.blank(ctx, cached, r.key, ErrMoved)
	}
	return err
}

func (k *Keeper) write(ctx context.Context, r request) error {
	_, err := flight.Share(ctx, &k.writes, r.namespace+"/"+r.key, writeTimeout, func(ctx context.Context) (any, error) {
		return nil, retryOn(errOverwritten, func() error { return k.reconcile(ctx, r) })
	})
	if err != nil && errors.Is(err, ctx.Err()) {
		return describe("written", err)
	}
	return err
}

func (k *Keeper) reconcile(ctx context.Context, r request) error {
	secret, err := read(ctx, k.Live, r.namespace)
	if err != nil {
		return err
	}
	if _, present := secret.Data[r.key]; !present && !r.create {
		return errAudit
	}
	held := entryOf(secret, r.key)
	wanted, err := k.wanted(ctx, r, held)
	if err == nil && contradicts(held, wanted) {
		// Another replica may have asked the forge more recently than this one.
		r.need.MaxAge = 0
		wanted, err = k.wanted(ctx, r, held)
	}
	if err != nil || wanted == held {
		return err
	}
	if err := k.store(ctx, r, secret.Data[r.key], wanted); err != nil {
		return err
	}
	k.Log.V(1).Info("wrote a token", "namespace", r.namespace, "key", r.key)
	return nil
}

// contradicts distinguishes a token that was reset, or a scope that was re-created, from a renewal.
func contradicts(held, wanted entry) bool {
	return held.value != "" && (held.id != wanted.id || held.expires == 0 && held.value != wanted.value)
}

// wanted returns what a key in use should hold, given what it holds.
func (k *Keeper) wanted(ctx context.Context, r request, held entry) (entry, error) {
	held.unusedSince = 0
	lasts := held.lasts(k.Forges.Now(r.target.Forge), r.need.MinLife)
	r.need.ForToken = !lasts
	info, err := k.resolve(ctx, r)
	switch {
	case lasts && forge.CauseOf(err) != "":
		return held, nil
	case err != nil:
		return entry{}, err
	case held.id == info.ID && held.lasts(k.Forges.Now(r.target.Forge), r.need.MinLife):
		return held, nil // judged again, since the answer may have corrected the clock
	}
	token, err := k.Forges.Token(ctx, r.target, info, r.need)
	if err != nil {
		return entry{}, err
	}
	minted := entry{value: token.Reveal(), id: info.ID, writer: held.writer}
	if !token.Expires.IsZero() {
		minted.expires = token.Expires.Unix()
		if held.value != "" && held.id == minted.id && held.expires >= minted.expires {
			return held, nil
		}
	}
	return minted, nil
}

// resolve checks the grant of the name that the scope has now. Tokens follow a
// repository to its new owner, so the name that was asked for is not enough.
func (k *Keeper) resolve(ctx context.Context, r request) (scope.Info, error) {
	info, err := k.Forges.Resolve(ctx, r.target, r.need)
	if err == nil && info.Canonical != r.target.Scope &&
		!k.Directory.Allows(r.namespace, scope.Target{Forge: r.target.Forge, Scope: info.Canonical}) {
		return scope.Info{}, ErrMoved
	}
	return info, err
}

// blank empties a key but does not remove it, so that a runner that has
// registered already can still start. If it fails, the next sweep tries again.
func (k *Keeper) blank(ctx context.Context, secret *corev1.Secret, key string, why error) {
	if len(secret.Data[key]) == 0 {
		return
	}
	c := newChange("")
	c.setValue(key, "")
	if err := k.patch(ctx, secret.Namespace, c); err != nil {
		k.Log.Error(err, "could not blank a token", "namespace", secret.Namespace, "key", key)
		return
	}
	k.Log.Info("blanked a token", "namespace", secret.Namespace, "key", key, "reason", why.Error())
}
