package sandbox

import (
	"context"
	"fmt"
	"time"
)

const (
	awaitTimeout = 2 * time.Minute
	pollInterval = 200 * time.Millisecond
)

// Await tries until there is no error. If it gives up, it returns the last one.
func Await(ctx context.Context, what string, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, awaitTimeout)
	defer cancel()
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s: %w", what, err)
		case <-time.After(pollInterval):
		}
	}
}
