package memo_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"runnergate.io/runnergate/internal/memo"
)

func TestEachKeyIsAskedOnceEvenIfItFails(t *testing.T) {
	var answers memo.Map[int, int]
	var asked atomic.Int32
	var callers sync.WaitGroup
	for i := range 100 {
		callers.Go(func() {
			key := i % 3
			answer, err := answers.Get(key, func() (int, error) { asked.Add(1); return -key, assert.AnError })
			assert.Equal(t, -key, answer)
			assert.ErrorIs(t, err, assert.AnError)
		})
	}
	callers.Wait()
	assert.EqualValues(t, 3, asked.Load())
}
