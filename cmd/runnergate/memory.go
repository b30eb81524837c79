package main

import (
	"regexp"
	"runtime/debug"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

// newBallast returns 16 MiB that are never touched, so they take no memory but count as live. With the server's
// few megabytes of live data, the collector would otherwise run every few hundred reviews.
// It is in pieces, because Go clears, and so makes resident, the whole of a block that overlaps used memory.
func newBallast() (pieces [64][]byte) {
	for i := range pieces {
		pieces[i] = make([]byte, 256<<10)
	}
	return pieces
}

// collectEagerly keeps a scan from setting the process's size. The collector lets the heap
// grow to twice what is live, and for a second or two a scan holds every runner.
func collectEagerly() (done func()) {
	const scanPercent = 20
	usual := debug.SetGCPercent(scanPercent)
	return func() {
		debug.SetGCPercent(usual)
		debug.FreeOSMemory()
	}
}

// newGoCollector adds go_gc_heap_live_bytes to the usual Go metrics. The usual heap figures
// cannot show a leak here, because they drop whenever a scan calls collectEagerly.
func newGoCollector() prometheus.Collector {
	liveHeap := collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)}
	return collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(liveHeap))
}
