package token

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/scope"
)

const fieldOwner = client.FieldOwner("runnergate")

var (
	errFull        = errors.New("the Secret " + scope.SecretName + " is full")
	errNoSecret    = errors.New("the Secret " + scope.SecretName + " was deleted")
	errChanged     = errors.New("the Secret " + scope.SecretName + " changed while it was being written")
	errOverwritten = errors.New("another writer keeps changing the Secret " + scope.SecretName)
)

// contention is the backoff for a Secret that the other replica is writing too.
var contention = wait.Backoff{Steps: 20, Duration: 5 * time.Millisecond, Jitter: 4}

// change is a JSON merge patch, which leaves other writers' keys alone. A nil value removes.
type change struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Data map[string]*[]byte `json:"data,omitempty"`

	replaces map[string][]byte // what these keys held when the change was decided
}

// newChange starts a change. With a resource version, it applies to that version only.
func newChange(resourceVersion string) *change {
	c := &change{Data: map[string]*[]byte{}, replaces: map[string][]byte{}}
	c.Metadata.ResourceVersion, c.Metadata.Annotations = resourceVersion, map[string]*string{}
	return c
}

func (c *change) setValue(key, value string) { c.Data[key] = new(append([]byte{}, value...)) }
func (c *change) setAnnotation(key, text string) {
	c.Metadata.Annotations[annotationPrefix+key] = &text
}
func (c *change) isEmpty() bool { return len(c.Data)+len(c.Metadata.Annotations) == 0 }

func (c *change) remove(key string) {
	c.Data[key], c.Metadata.Annotations[annotationPrefix+key] = nil, nil
}

// read returns the namespace's Secret, or an empty one if there is none.
func read(ctx context.Context, from client.Reader, namespace string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: scope.SecretName}, secret)
	return secret, describe("read", client.IgnoreNotFound(err))
}

// store writes one key. It creates the Secret if it is absent, and makes room if it is full.
func (k *Keeper) store(ctx context.Context, r request, held []byte, e entry) error {
	e.writer = k.started
	c := newChange("")
	c.setValue(r.key, e.value)
	c.setAnnotation(r.key, e.annotation(r.target))
	if e.expires == 0 { // a new token of this kind cancels the last, so the order of writes matters
		c.replaces[r.key] = held
	}
	writeBatch := func(all *change) error { return k.replace(ctx, r.namespace, all) }
	err := k.batches.send(r.namespace, c, writeBatch)
	if errors.Is(err, errNoSecret) && r.create {
		if err = k.applyEmpty(ctx, r.namespace); err == nil {
			err = k.batches.send(r.namespace, c, writeBatch)
		}
	}
	if errors.Is(err, errFull) {
		if err = k.dropUnused(ctx, r.namespace); err == nil {
			err = k.replace(ctx, r.namespace, c) // alone, since a renewal may fit where a new key does not
		}
	}
	return err
}

// replace makes a change, unless another writer has since given one of its keys a different token.
func (k *Keeper) replace(ctx context.Context, namespace string, c *change) error {
	if len(c.replaces) == 0 {
		return k.patch(ctx, namespace, c)
	}
	return retryOn(errChanged, func() error {
		secret, err := read(ctx, k.Live, namespace)
		if err != nil {
			return err
		}
		if secret.Name == "" {
			return errNoSecret
		}
		for key, held := range c.replaces {
			if now := secret.Data[key]; !bytes.Equal(now, held) && !bytes.Equal(now, *c.Data[key]) {
				return errOverwritten
			}
		}
		c.Metadata.ResourceVersion = secret.ResourceVersion
		return k.patch(ctx, namespace, c)
	})
}

func retryOn(transient error, try func() error) error {
	return retry.OnError(contention, func(err error) bool { return errors.Is(err, transient) }, try)
}

// applyEmpty creates the Secret with no data. RBAC can restrict an apply to one
// name, which it cannot do for a plain create.
func (k *Keeper) applyEmpty(ctx context.Context, namespace string) error {
	empty := applycorev1.Secret(scope.SecretName, namespace).WithType(corev1.SecretTypeOpaque).
		WithLabels(map[string]string{"app.kubernetes.io/managed-by": "runnergate"})
	return describe("created", k.Live.Apply(ctx, empty, fieldOwner, client.ForceOwnership))
}

// dropUnused removes the keys that no pod uses, without waiting for keepUnused.
func (k *Keeper) dropUnused(ctx context.Context, namespace string) error {
	secret, err := read(ctx, k.Live, namespace)
	if err != nil {
		return err
	}
	c := newChange(secret.ResourceVersion)
	for key := range targetsOf(secret) {
		if entryOf(secret, key).unusedSince != 0 {
			c.remove(key)
		}
	}
	if err := k.patch(ctx, namespace, c); !errors.Is(err, errChanged) { // another writer may have made room
		return err
	}
	return nil
}

func (k *Keeper) patch(ctx context.Context, namespace string, c *change) error {
	if c.isEmpty() {
		return nil
	}
	body, err := json.Marshal(c)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: scope.SecretName}}
	switch err = k.Live.Patch(ctx, secret, client.RawPatch(types.MergePatchType, body), fieldOwner); {
	case apierrors.IsNotFound(err):
		return errNoSecret
	case apierrors.IsConflict(err):
		return errChanged
	case tooLarge(err):
		return errFull
	}
	return describe("written", err)
}

func tooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) || apierrors.HasStatusCause(err, metav1.CauseTypeTooLong)
}

// describe keeps only the reason: the API server, or another webhook, may quote the patch.
func describe(verb string, err error) error {
	if err == nil {
		return nil
	}
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota") {
		return errors.New("the Secret " + scope.SecretName +
			" could not be created, because the namespace's ResourceQuota for Secrets is used up")
	}
	reason := cmp.Or(apierrors.ReasonForError(err), "no answer from the API server")
	return fmt.Errorf("the Secret %s could not be %s (%s)", scope.SecretName, verb, reason)
}
