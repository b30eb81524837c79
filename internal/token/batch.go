package token

import (
	"maps"
	"sync"

	"runnergate.io/runnergate/internal/forge/flight"
)

// batches joins the changes that arrive while a Secret is being written. Every
// write rewrites the whole Secret, and concurrent ones make each other start again.
type batches struct {
	mu     sync.Mutex
	latest map[string]*batch // by namespace
}

type batch struct {
	change *change
	closed bool
	done   chan struct{}
	err    error
}

// send returns once c has been written, by this caller's write or another's.
func (b *batches) send(namespace string, c *change, write func(*change) error) error {
	current, previous, isWriter := b.join(namespace, c)
	if !isWriter {
		<-current.done
		return current.err
	}
	defer b.finish(namespace, current)
	if previous != nil {
		<-previous.done
	}
	b.mu.Lock()
	current.closed = true
	b.mu.Unlock()
	current.err = write(current.change)
	return current.err
}

func (b *batches) join(namespace string, c *change) (current, previous *batch, isWriter bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.latest == nil {
		b.latest = map[string]*batch{}
	}
	current = b.latest[namespace]
	if current == nil || current.closed {
		previous, isWriter = current, true
		// The error is replaced unless the write panics.
		current = &batch{change: newChange(""), done: make(chan struct{}), err: flight.ErrPanic}
		b.latest[namespace] = current
	}
	maps.Copy(current.change.Data, c.Data)
	maps.Copy(current.change.Metadata.Annotations, c.Metadata.Annotations)
	maps.Copy(current.change.replaces, c.replaces)
	return current, previous, isWriter
}

func (b *batches) finish(namespace string, current *batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.latest[namespace] == current {
		delete(b.latest, namespace)
	}
	close(current.done)
}
