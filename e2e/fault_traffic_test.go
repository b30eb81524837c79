package e2e_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/wait"
)

// excuse is a kind of failed round that a fault may cause. A denial and a wrong token have none.
type excuse int32

const (
	inexcusable excuse = iota
	unreachable        // the API server, or a replica, did not answer
	keyAbsent
)

// traffic repeats a round in the background, and fails the test when a round fails with no excuse.
type traffic struct {
	test    *testing.T
	rounds  atomic.Int64
	excused atomic.Int32
	stop    func()
}

func startTraffic(t *testing.T, interval time.Duration, round func(context.Context) (excuse, error)) *traffic {
	running, cancel := context.WithCancel(t.Context())
	var loop wait.Group
	tr := &traffic{test: t, stop: func() {
		cancel()
		loop.Wait()
	}}
	loop.Start(func() {
		wait.UntilWithContext(running, func(ctx context.Context) {
			atStart := excuse(tr.excused.Load())
			kind, err := round(context.WithoutCancel(ctx))
			excused := kind != inexcusable && (kind == atStart || kind == excuse(tr.excused.Load()))
			if err != nil && !excused {
				t.Errorf("round %d of the traffic: %v", tr.rounds.Load(), err)
			}
			tr.rounds.Add(1)
		}, interval)
	})
	t.Cleanup(tr.stop)
	return tr
}

// excusing lets rounds fail in one way until fault returns, and then sees that they pass again.
func (tr *traffic) excusing(kind excuse, fault func()) {
	tr.excused.Store(int32(kind))
	fault()
	tr.excused.Store(int32(inexcusable))
	tr.awaitRound()
}

// awaitRound returns once a round has both begun and ended.
func (tr *traffic) awaitRound() {
	want := tr.rounds.Load() + 2
	eventually(tr.test, func(c *assert.CollectT) { assert.GreaterOrEqual(c, tr.rounds.Load(), want) })
}
