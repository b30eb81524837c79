package main

import "runtime/debug"

// ballastBytes are allocated and never touched, so they take no memory but count as live. With the server's
// few megabytes of live data, the collector would otherwise run every few hundred reviews.
const ballastBytes = 16 << 20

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
