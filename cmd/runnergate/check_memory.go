package main

import (
	"context"
	"errors"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"runnergate.io/runnergate/internal/report"
)

// These keep the whole process, with its code and the collector's slack, under 512 MiB.
const (
	checkSoftLimit = 384 << 20
	checkLiveLimit = 300 << 20
)

var errTooMuchInput = errors.New("the input is over the limit of 512 MiB of memory: check it in parts")

// withinMemory runs a check, and gives up on it as soon as it holds too much. The limits on each file and object
// bound one step, and this bounds their sum. The caller must exit on errTooMuchInput, which ends the abandoned work.
func withinMemory(ctx context.Context, check func(context.Context) (*report.Report, error)) (*report.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(min(checkSoftLimit, debug.SetMemoryLimit(-1))))
	var r *report.Report
	done := make(chan error, 1)
	go func() {
		var err error
		r, err = check(ctx)
		done <- err
	}()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick := time.Tick(5 * time.Millisecond); ; {
		select {
		case err := <-done:
			return r, err
		case <-tick:
			if metrics.Read(live); live[0].Value.Uint64() > checkLiveLimit {
				cancel()
				time.Sleep(20 * time.Millisecond) // for its child processes to be killed
				return nil, errTooMuchInput
			}
		}
	}
}
