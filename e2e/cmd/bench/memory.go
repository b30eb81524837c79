package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/prometheus/procfs"
)

func mebibytes(pid int) (resident, peak float64, err error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmRSS) / (1 << 20), float64(status.VmHWM) / (1 << 20), err
}

const memoryHeading = "runners\tpods\tvolumes and claims\tscans\tafter them\tpeak\ttarget\t"

// memoryRow follows a new leader from its start through some scans.
func (s *site) memoryRow(ctx context.Context, scans int, target float64) (string, error) {
	replica, err := s.startReplica(ctx, scanEvery(often), s.Binary, "serve", "--leader-elect=false")
	if err != nil {
		return "", err
	}
	defer replica.Kill()
	if err := awaitScans(ctx, replica, scans); err != nil {
		return "", err
	}
	resident, peak, err := mebibytes(replica.Pid())
	return fmt.Sprintf("%d\t%d\t%d\t%d\t%.0f\t%.0f\t%.0f\t%s",
		s.runners, s.runners*podsPerRunner, s.volumes, scans, resident, peak, target, met(peak <= target)), err
}

func (b *bench) memory(ctx context.Context) error {
	const scans, target = 3, 80 // MiB
	if b.profiles != "" {
		return b.large.profileHeap(ctx, scans, filepath.Join(b.profiles, "heap-large.pprof"))
	}
	usual, usualErr := b.usual.memoryRow(ctx, scans, target)
	large, largeErr := b.large.memoryRow(ctx, scans, target)
	table("Resident memory of the leader, in MiB", memoryHeading, usual, large)
	return errors.Join(usualErr, largeErr)
}

func (b *bench) scale(ctx context.Context) error {
	const scans, target = 2, 350
	progress("starting a cluster with 10,000 runners, 50,000 pods and 50,000 volumes")
	s, err := b.newSite(ctx, scaleSize)
	if err != nil {
		return err
	}
	if b.profiles != "" {
		removed := s.RemoveReplica(s.Replicas()[0])
		return errors.Join(removed, s.profileHeap(ctx, scans, filepath.Join(b.profiles, "heap-scale.pprof")))
	}
	micros, err := takeTurns(2*b.rounds+1,
		b.usual.server.cpuPerReview(ctx, validate, claimReview), s.server.cpuPerReview(ctx, validate, claimReview))
	if err != nil {
		return err
	}
	table("CPU for a claim review, in µs", "100 volumes\t50,000 volumes\tratio\twithin 1.2",
		fmt.Sprintf("%.1f\t%.1f\t%.2f\t%s", micros[0], micros[1], micros[1]/micros[0], met(micros[1] <= 1.2*micros[0])))
	if err := s.RemoveReplica(s.Replicas()[0]); err != nil {
		return err
	}
	row, err := s.memoryRow(ctx, scans, target)
	table("Resident memory of the leader, in MiB", memoryHeading, row)
	return err
}
