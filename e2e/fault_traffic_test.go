package e2e_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/wait"
)

// failureKind classifies a failed round. A fault may cause some kinds, but never a denial or a wrong token.
type failureKind int32

const (
	neverTolerated failureKind = iota
	unreachable                // the API server, or a replica, did not answer
	keyAbsent
)

// traffic repeats a round in the background, and fails the test when a round fails in a way that is not tolerated.
type traffic struct {
	test      *testing.T
	rounds    atomic.Int64
	tolerated atomic.Int32
	stop      func()
}

func startTraffic(t *testing.T, interval time.Duration, round func(context.Context) (failureKind, error)) *traffic {
	running, cancel := context.WithCancel(t.Context())
	var loop wait.Group
	tr := &traffic{test: t, stop: func() {
		cancel()
		loop.Wait()
	}}
	loop.Start(func() {
		wait.UntilWithContext(running, func(ctx context.Context) {
			atStart := failureKind(tr.tolerated.Load())
			kind, err := round(context.WithoutCancel(ctx))
			tolerated := kind != neverTolerated && (kind == atStart || kind == failureKind(tr.tolerated.Load()))
			if err != nil && !tolerated {
				t.Errorf("round %d of the traffic: %v", tr.rounds.Load(), err)
			}
			tr.rounds.Add(1)
		}, interval)
	})
	t.Cleanup(tr.stop)
	return tr
}

// tolerating lets rounds fail in one way until fault returns, and then checks that they pass again.
func (tr *traffic) tolerating(kind failureKind, fault func()) {
	tr.tolerated.Store(int32(kind))
	fault()
	tr.tolerated.Store(int32(neverTolerated))
	tr.awaitRound()
}

// awaitRound returns once a round has both begun and ended.
func (tr *traffic) awaitRound() {
	want := tr.rounds.Load() + 2
	eventually(tr.test, func(c *assert.CollectT) { assert.GreaterOrEqual(c, tr.rounds.Load(), want) })
}
