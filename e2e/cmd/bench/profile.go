package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/config"
)

// profiled is a leader that serves Go's profiles. It is apart from those that are measured, as profiling has a cost.
type profiled struct {
	*sandbox.Replica
	pprofURL string
}

func (s *site) startProfiled(ctx context.Context, interval config.Duration) (*profiled, error) {
	addresses, err := sandbox.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	replica, err := s.startReplica(ctx, scanEvery(interval), s.Binary,
		"serve", "--leader-elect=false", "--pprof-address="+addresses[0])
	return &profiled{replica, "http://" + addresses[0] + "/debug/pprof/"}, err
}

func (p *profiled) save(ctx context.Context, profile, file string) error {
	text, err := sandbox.Get(ctx, p.pprofURL+profile)
	if err != nil {
		return err
	}
	return os.WriteFile(file, []byte(text), 0o600)
}

// profileCPU saves a CPU profile of the reviews of each case.
func (b *bench) profileCPU(ctx context.Context, cases []cpuCase) error {
	const seconds = 8
	leader, err := b.usual.startProfiled(ctx, rarely)
	if err != nil {
		return err
	}
	defer leader.Kill()
	for _, c := range cases {
		name := strings.ToLower(strings.NewReplacer(", ", "-", " ", "-").Replace(c.name))
		var both errgroup.Group
		both.Go(func() error {
			return leader.save(ctx, fmt.Sprint("profile?seconds=", seconds), filepath.Join(b.profiles, name+".pprof"))
		})
		for _, each := range c.ours {
			both.Go(func() error {
				_, err := b.usual.serverOf(leader.Replica).drive(ctx, each.path, each.review, maxRequests, seconds*time.Second)
				return err
			})
		}
		if err := both.Wait(); err != nil {
			return fmt.Errorf("profile %s: %w", c.name, err)
		}
	}
	return nil
}

// profileHeap follows a new leader through some scans, and keeps the heap profile from when it was largest.
func (s *site) profileHeap(ctx context.Context, scans int, file string) error {
	leader, err := s.startProfiled(ctx, often)
	if err != nil {
		return err
	}
	defer leader.Kill()
	scanned := make(chan error, 1)
	go func() { scanned <- awaitScans(ctx, leader.Replica, scans) }()
	for largest := 0.0; ; {
		select {
		case err := <-scanned:
			return err
		case <-time.After(200 * time.Millisecond):
		}
		resident, _, err := mebibytes(leader.Pid())
		if resident > largest {
			largest, err = resident, errors.Join(err, leader.save(ctx, "heap", file))
		}
		if err != nil {
			return err
		}
	}
}
