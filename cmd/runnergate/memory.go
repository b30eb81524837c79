package main

import "runtime/debug"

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
