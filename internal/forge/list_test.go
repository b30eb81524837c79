package forge_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

// Records never answers.
func (s *stub) Records(ctx context.Context, _ scope.Info) ([]scope.Record, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestHungListsNeitherDelayNorFailTokens(t *testing.T) {
	onStub(t, func(t *testing.T, _ *stub, set *forge.Set) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for range 2000 {
			go func() { _, _ = set.Records(ctx, "home", scope.Info{}) }()
		}
		for i := range 10 {
			time.Sleep(10 * time.Second)
			began := time.Now()
			_, err := tokenOf(t.Context(), set, repo("new", i))
			require.NoError(t, err)
			assert.Equal(t, 2*latency, time.Since(began))
		}
	})
}

func TestAHungForgeIsNotAskedForLists(t *testing.T) {
	onStub(t, func(t *testing.T, _ *stub, set *forge.Set) {
		for i := range 3 {
			_, _ = set.Lookup(t.Context(), repo("slow", i))
		}
		time.Sleep(time.Second)
		began := time.Now()
		_, err := set.Records(t.Context(), "home", scope.Info{})
		require.ErrorIs(t, err, forge.ErrTimeout)
		assert.Zero(t, time.Since(began))
	})
}

func TestCollectReturnsAWholeListOrAnError(t *testing.T) {
	type page struct {
		ids   []int64
		total int
		err   error
	}
	for name, c := range map[string]struct {
		pages []page
		want  []int64
		err   string
	}{
		"overlapping pages":   {pages: []page{{[]int64{3, 1}, 3, nil}, {[]int64{1, 2}, 3, nil}}, want: []int64{1, 2, 3}},
		"an item was skipped": {pages: []page{{[]int64{1, 2}, 3, nil}, {[]int64{2}, 3, nil}, {nil, 3, nil}}, err: "changed"},
		"an item was deleted": {pages: []page{{[]int64{1, 2}, 4, nil}, {[]int64{4}, 3, nil}}, err: "changed"},
		"too large an answer": {pages: []page{{err: forge.ErrTooLarge}}, err: "over the limit"},
		"pages without end":   {pages: []page{{[]int64{1}, 2, nil}}, err: "over the limit"},
	} {
		got, err := forge.Collect(func(id int64) int64 { return id }, func(n int) ([]int64, int, error) {
			p := c.pages[min(n, len(c.pages)-1)]
			return p.ids, p.total, p.err
		})
		assert.Equal(t, c.want, got, name)
		if c.err != "" {
			assert.ErrorContains(t, err, c.err, name)
		}
	}
}
