package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"

	"runnergate.io/runnergate/e2e/sandbox"
)

func (s *server) mebibytes() (resident, peak float64, err error) {
	process, err := procfs.NewProc(s.pid)
	if err != nil {
		return 0, 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmRSS) / (1 << 20), float64(status.VmHWM) / (1 << 20), err
}

func (b *bench) memory(ctx context.Context) error {
	const scans = 3
	progress("waiting for three scans of the watcher, a minute apart")
	var last float64
	for range scans {
		err := sandbox.Await(ctx, "a scan", func() error {
			finished, err := b.large.Metric(ctx, "runnergate_watch_last_success_timestamp_seconds", nil)
			if err != nil || finished == last {
				time.Sleep(2 * time.Second) // each scrape of a thousand findings costs memory too
				return errors.Join(err, errors.New("none has finished"))
			}
			last = finished
			return nil
		})
		if err != nil {
			return err
		}
	}
	rows := []string{"runners\tpods\tvolumes and claims\tafter a scan\tpeak\tpeak within 80"}
	for _, s := range []*site{b.usual, b.large} {
		resident, peak, err := s.server.mebibytes()
		if err != nil {
			return err
		}
		rows = append(rows, fmt.Sprintf("%d\t%d\t%d\t%.0f\t%.0f\t%s", s.runners, s.runners*podsPerRunner, s.volumes, resident, peak, met(peak <= 80)))
	}
	table("Resident memory of the leader, in MiB", rows...)
	return nil
}

// burst counts requests on their way to Gitea, from a replica of its own.
func (b *bench) burst(ctx context.Context) error {
	const pods = 1000
	s := b.usual
	gitea, err := url.Parse(s.Gitea.URL)
	if err != nil {
		return err
	}
	var calls atomic.Int64
	forward := httputil.NewSingleHostReverseProxy(gitea)
	counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		forward.ServeHTTP(w, r)
	}))
	defer counter.Close()
	replica, err := s.addReplicaVia(ctx, counter.URL)
	if err != nil {
		return err
	}
	pod, err := s.newScope()
	if err != nil {
		return err
	}
	start := time.Now()
	follower := &server{address: replica.WebhookAddress, client: s.server.client}
	answered, err := follower.drive(ctx, mutate, pod, pods, time.Minute)
	took := time.Since(start)
	table("A burst of pods in one new scope", "pods\tseconds\tforge calls\t2 for each 5 s",
		fmt.Sprintf("%d\t%.2f\t%d\t%s", answered, took.Seconds(), calls.Load(), met(calls.Load() <= 2*int64(1+took/(5*time.Second)))))
	return errors.Join(err, s.RemoveReplica(replica))
}

func (s *site) addReplicaVia(ctx context.Context, forgeURL string) (*sandbox.Replica, error) {
	usual := s.ConfigFile
	defer func() { s.ConfigFile = usual }()
	text, err := os.ReadFile(usual)
	if err != nil {
		return nil, err
	}
	if s.ConfigFile, err = s.WriteFile("counted.yaml", strings.ReplaceAll(string(text), s.Gitea.URL, forgeURL)); err != nil {
		return nil, err
	}
	return s.AddReplica(ctx)
}
