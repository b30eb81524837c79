package tools

import (
	"runtime"
	"testing"
	"testing/synctest"
)

// Simulate runs a test that is not parallel on a simulated clock. With Go 1.26, the race detector can
// crash when two threads run that clock's timers at once, so the test then gets one thread.
func Simulate(t *testing.T, test func(*testing.T)) {
	t.Helper()
	if RaceDetector() {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	}
	synctest.Test(t, test)
}
