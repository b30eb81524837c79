// Package flight runs work that several callers share, or whose panic must not end the process.
package flight

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/singleflight"
)

// ErrPanic replaces a panic, whose value could hold a token.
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

// Share waits for the work that is running under key, and starts it if there is none. The work has its own timeout
// and outlives ctx, since other callers may be waiting for it.
func Share(ctx context.Context, group *singleflight.Group, key string, timeout time.Duration,
	work func(context.Context) (any, error)) (any, error) {
	done := group.DoChan(key, func() (value any, err error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		err = Recover(ctx, func() error { value, err = work(ctx); return err })
		return value, err
	})
	select {
	case result := <-done:
		return result.Val, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
