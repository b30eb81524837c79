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
	checkSoftLimit = 400 << 20
	checkLiveLimit = 320 << 20
	// maxReportBytes is lower, since writing a report as JSON takes several times its size.
	maxReportBytes = 32 << 20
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
			if err == nil && reportBytes(r) > maxReportBytes {
				return nil, errors.New("the findings are over the limit of 32 MiB: check the input in parts")
			}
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

func reportBytes(r *report.Report) (size int) {
	const fixedPart = 200
	for _, f := range r.Findings {
		size += fixedPart + len(f.Namespace) + len(f.Name) + len(f.Field) + len(f.Message) + len(f.Remedy) + len(f.File)
	}
	for _, runner := range r.Runners {
		size += fixedPart + len(runner.Namespace) + len(runner.Name) + len(runner.Scope)
	}
	return size
}
