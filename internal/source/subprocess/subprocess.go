// Package subprocess holds a child process to limits, so that a chart or a kustomization that loops or explodes is
// stopped.
package subprocess

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// Limits bound one piece of work. CPU time and memory are measured on Linux only.
type Limits struct {
	CPU, Elapsed time.Duration
	MemoryMiB    int
}

// ErrLimit is wrapped by the error of a process that was killed at a limit.
var ErrLimit = errors.New("it was stopped at the limit")

// Watch kills a process when it passes a limit or the context ends. Call stop when the work is done: it returns why
// the process was killed, or nil.
func Watch(ctx context.Context, process *os.Process, limits Limits) (stop func() error) {
	done, result := make(chan struct{}), make(chan error, 1)
	go func() {
		err := limits.watch(ctx, process.Pid, done)
		if err != nil {
			_ = process.Kill() // it fails only if the process has already exited
		}
		result <- err
	}()
	return func() error {
		close(done)
		return <-result
	}
}

func (l Limits) watch(ctx context.Context, pid int, done <-chan struct{}) error {
	start := time.Now()
	usedBefore, _ := usage(pid)
	for tick := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
		switch used, resident := usage(pid); {
		case resident > l.MemoryMiB<<20:
			return fmt.Errorf("%w of %d MiB of memory", ErrLimit, l.MemoryMiB)
		case used-usedBefore > l.CPU:
			return fmt.Errorf("%w of %s of CPU time", ErrLimit, l.CPU)
		case time.Since(start) > l.Elapsed:
			return fmt.Errorf("%w of %s", ErrLimit, l.Elapsed)
		}
	}
}

// usage returns zeros where there is no /proc.
func usage(pid int) (cpu time.Duration, resident int) {
	const userTime, systemTime, residentPages = 11, 12, 21 // counted from the field after the command's name
	const clockTick = 10 * time.Millisecond
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= residentPages {
		return 0, 0
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	return time.Duration(number(userTime)+number(systemTime)) * clockTick, number(residentPages) * os.Getpagesize()
}
