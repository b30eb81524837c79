package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/e2e/sandbox"
)

// Growth that is not a trend: pooled connections, buffers, a first result of some kind.
const (
	spareGoroutines = 25
	spareFiles      = 10
	spareSeries     = 20
	spareHeap       = 2 << 20
	spareResident   = 12 << 20
)

// footprint is what a replica holds, by its own metrics.
type footprint struct{ goroutines, files, series, heap, resident int }

func footprintOf(t *testing.T, replica *sandbox.Replica) footprint {
	t.Helper()
	page, err := replica.Metrics(t.Context())
	require.NoError(t, err)
	read := func(name string) int {
		value, err := sandbox.Sum(page, name, nil)
		require.NoError(t, err)
		require.Positive(t, value, name)
		return int(value)
	}
	return footprint{
		goroutines: read("go_goroutines"),
		files:      read("process_open_fds"),
		series:     strings.Count(page, "\nrunnergate_"),
		heap:       read("go_gc_heap_live_bytes"),
		resident:   read("process_resident_memory_bytes"),
	}
}

// collectedFootprint is the lowest reading over several collections,
// because any one of them may also count what a scan or a request is using.
func collectedFootprint(t *testing.T, replica *sandbox.Replica) footprint {
	awaitCollections(t, replica, 2) // a sync.Pool lets go of its buffers in the second
	samples := make([]footprint, 5)
	for i := range samples {
		awaitCollections(t, replica, 1)
		samples[i] = footprintOf(t, replica)
	}
	return lowest(samples)
}

// awaitCollections reads the metrics, which makes garbage, until the collector has run so many times.
func awaitCollections(t *testing.T, replica *sandbox.Replica, count int) {
	collections := map[float64]bool{}
	for deadline := time.Now().Add(2 * time.Minute); len(collections) <= count; {
		require.True(t, time.Now().Before(deadline), "no garbage is being collected")
		collections[metricOf(t, replica, "go_memstats_last_gc_time_seconds", nil)] = true
	}
}

func lowest(samples []footprint) footprint {
	low := samples[0]
	for _, s := range samples {
		low = footprint{
			min(low.goroutines, s.goroutines), min(low.files, s.files), min(low.series, s.series), min(low.heap, s.heap),
			min(low.resident, s.resident),
		}
	}
	return low
}

func (f footprint) String() string {
	return fmt.Sprintf("%d goroutines, %d files, %d series, %.1f MiB live heap, %.1f MiB resident",
		f.goroutines, f.files, f.series, float64(f.heap)/(1<<20), float64(f.resident)/(1<<20))
}
