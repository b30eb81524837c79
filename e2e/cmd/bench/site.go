package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/config"
)

// size is how much a cluster holds. Each runner is a Deployment with a ReplicaSet and five pods.
// Each volume is bound to a claim.
type size struct{ runners, volumes int }

var (
	usualSize = size{runners: 100, volumes: 100}
	largeSize = size{runners: 1000, volumes: 5000}
	scaleSize = size{runners: 10_000, volumes: 50_000}
)

const (
	podsPerRunner   = 5
	runnersPerScope = 20
	maxScopes       = 50
	namespaces      = 5

	auditNamespace = "ci-audit"
	plainNamespace = "plain" // has no label

	// Intervals between scans: one that keeps them out of a measurement, and one for measuring them.
	rarely config.Duration = "1h"
	often  config.Duration = "2s"
)

// site is a filled cluster with one replica of runnergate.
type site struct {
	*sandbox.Sandbox
	size
	server *server
}

func (b *bench) newSite(ctx context.Context, holding size) (*site, error) {
	s := &site{size: holding}
	running, err := sandbox.Start(ctx, sandbox.Options{Binary: b.binary, Configure: func(box *sandbox.Sandbox) error {
		s.Sandbox = box
		box.StopControllers()
		box.Config.Watch.Interval = rarely
		return s.fill(ctx)
	}})
	if err != nil {
		return nil, err
	}
	b.stops = append(b.stops, running.Stop)
	replica := running.Replicas()[0]
	client, err := clientFor(s.CertDir)
	s.server = &server{pid: replica.Pid(), address: replica.WebhookAddress, client: client}
	return s, errors.Join(err, awaitScans(ctx, replica, 1))
}

func (s *site) serverOf(replica *sandbox.Replica) *server {
	return &server{pid: replica.Pid(), address: replica.WebhookAddress, client: s.server.client}
}

func scanEvery(interval config.Duration) func(*config.Config) {
	return func(c *config.Config) { c.Watch.Interval = interval }
}

// startReplica runs a serve command with an edited configuration. The API server does not call it.
func (s *site) startReplica(
	ctx context.Context, edit func(*config.Config), program string, args ...string,
) (*sandbox.Replica, error) {
	edited := s.Config
	edited.Forges = slices.Clone(edited.Forges)
	edit(&edited)
	text, err := yaml.Marshal(edited)
	if err != nil {
		return nil, err
	}
	defer func(usual string) { s.ConfigFile = usual }(s.ConfigFile)
	if s.ConfigFile, err = s.WriteFile("edited.yaml", string(text)); err != nil {
		return nil, err
	}
	return s.StartReplica(ctx, program, args...)
}

// awaitScans returns once it has seen the watcher finish so many scans, the latest one included.
func awaitScans(ctx context.Context, replica *sandbox.Replica, scans int) error {
	const metric, timeout = "runnergate_watch_last_success_timestamp_seconds", 10 * time.Minute
	finished := map[float64]bool{0: true}
	err := wait.PollUntilContextTimeout(ctx, time.Second, timeout, true, func(ctx context.Context) (bool, error) {
		page, err := replica.Metrics(ctx)
		if err != nil {
			return false, err
		}
		last, err := sandbox.Sum(page, metric, nil)
		finished[last] = true
		return len(finished) > scans, err
	})
	if err != nil {
		return fmt.Errorf("wait for a scan: %w", err)
	}
	return nil
}

func inParallel(n, width int, do func(i int) error) error {
	var workers errgroup.Group
	workers.SetLimit(width)
	for i := range n {
		workers.Go(func() error { return do(i) })
	}
	return workers.Wait()
}

func (s *site) addNamespace(ctx context.Context, name string, mode config.Mode) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if mode != "" {
		namespace.Labels = map[string]string{config.ModeLabel: string(mode)}
	}
	return s.Client.Create(ctx, namespace)
}
