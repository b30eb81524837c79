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
	mine, ahead, leads := b.join(namespace, c)
	if !leads {
		<-mine.done
		return mine.err
	}
	defer b.finish(namespace, mine)
	if ahead != nil {
		<-ahead.done
	}
	b.mu.Lock()
	mine.closed = true
	b.mu.Unlock()
	mine.err = write(mine.change)
	return mine.err
}

func (b *batches) join(namespace string, c *change) (mine, ahead *batch, leads bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.latest == nil {
		b.latest = map[string]*batch{}
	}
	mine = b.latest[namespace]
	if mine == nil || mine.closed {
		ahead, leads = mine, true
		mine = &batch{change: newChange(""), done: make(chan struct{}), err: flight.ErrPanic} // stands if the write panics
		b.latest[namespace] = mine
	}
	maps.Copy(mine.change.Data, c.Data)
	maps.Copy(mine.change.Metadata.Annotations, c.Metadata.Annotations)
	maps.Copy(mine.change.replaces, c.replaces)
	return mine, ahead, leads
}

func (b *batches) finish(namespace string, mine *batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.latest[namespace] == mine {
		delete(b.latest, namespace)
	}
	close(mine.done)
}
