// Package flight shares one call among all who want its result at the same time.
package flight

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

// ErrPanic stands for a panic, whose value may hold anything, a token included.
var ErrPanic = errors.New("runnergate hit an internal error")

// Recover runs work and turns a panic into ErrPanic. It logs the stack to the logger in ctx, but not the value.
func Recover(ctx context.Context, work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = ErrPanic
			logr.FromContextOrDiscard(ctx).Error(err, "recovered from a panic",
				"type", fmt.Sprintf("%T", value), "stack", string(debug.Stack()))
		}
	}()
	return work()
}

// Group runs at most one call for each key. The zero Group is ready to use.
type Group[K comparable, V any] struct {
	mu    sync.Mutex
	calls map[K]*Call[V]
}

// Call is a call under way, or one that has ended.
type Call[V any] struct {
	Began time.Time

	done  chan struct{}
	value V
	err   error
}

// Join returns the call that is under way for key, or else starts work. The
// work has its own timeout and outlives ctx, since others may be waiting for it.
func (g *Group[K, V]) Join(ctx context.Context, key K, timeout time.Duration, work func(context.Context) (V, error)) (call *Call[V], joined bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if call, found := g.calls[key]; found {
		return call, true
	}
	if g.calls == nil {
		g.calls = map[K]*Call[V]{}
	}
	call = &Call[V]{Began: time.Now(), done: make(chan struct{})}
	g.calls[key] = call
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		defer g.land(key, call)
		call.err = Recover(ctx, func() (err error) {
			call.value, err = work(ctx)
			return err
		})
	}()
	return call, false
}

func (g *Group[K, V]) land(key K, call *Call[V]) {
	g.mu.Lock()
	delete(g.calls, key)
	g.mu.Unlock()
	close(call.done)
}

// Do joins a call and waits for it.
func (g *Group[K, V]) Do(ctx context.Context, key K, timeout time.Duration, work func(context.Context) (V, error)) (V, error) {
	call, _ := g.Join(ctx, key, timeout, work)
	return call.Wait(ctx)
}

// Wait returns the result, or the error of ctx if that ends first.
func (c *Call[V]) Wait(ctx context.Context) (V, error) {
	select {
	case <-c.done:
		return c.value, c.err
	case <-ctx.Done():
		var none V
		return none, ctx.Err()
	}
}
