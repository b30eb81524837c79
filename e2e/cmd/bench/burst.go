package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	"runnergate.io/runnergate/internal/config"
)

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
	replica, err := s.startReplica(ctx, func(c *config.Config) { c.Forges[0].URL = counter.URL }, b.binary, "serve")
	if err != nil {
		return err
	}
	defer replica.Kill()
	pod, err := s.newScope()
	if err != nil {
		return err
	}
	start := time.Now()
	answered, err := s.serverOf(replica).drive(ctx, mutate, pod, pods, time.Minute)
	took := time.Since(start)
	allowed := 2 * int64(1+took/(5*time.Second))
	table("A burst of pods in one new scope", "pods\tseconds\tforge calls\t2 for each 5 s",
		fmt.Sprintf("%d\t%.2f\t%d\t%s", answered, took.Seconds(), calls.Load(), met(calls.Load() <= allowed)))
	return err
}
