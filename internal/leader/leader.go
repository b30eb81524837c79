// Package leader runs work on one replica at a time.
//
// The manager's own election ends the process when the Lease is lost, as it is
// whenever the API server restarts. That would take the webhook down with it.
package leader

import (
	"context"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const (
	leaseName     = "runnergate"
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// Election is a manager.Runnable that starts its work on winning the Lease,
// stops it on losing the Lease, and then tries to win it again.
type Election struct {
	lock resourcelock.Interface
	work []manager.Runnable
}

// NewElection returns an Election for the Lease in a namespace. The work must be able to start again.
func NewElection(cfg *rest.Config, namespace string, work ...manager.Runnable) (*Election, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.Timeout = renewDeadline / 2 // one hung request must not lose the Lease
	leases, err := coordinationv1.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	return &Election{work: work, lock: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: leaseName},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
	}}, err
}

// Start takes part in the election until ctx ends, and returns once the work has stopped.
func (e *Election) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, e.runTerm, retryPeriod)
	return nil
}

// runTerm waits for the Lease, and runs the work while it is held.
func (e *Election) runTerm(ctx context.Context) {
	// The elector outlives ctx, so that the Lease is given up only after the work has stopped.
	electorCtx, release := context.WithCancel(context.WithoutCancel(ctx))
	won := make(chan context.Context, 1)
	var elector wait.Group
	defer elector.Wait()
	defer release()
	elector.Start(func() {
		leaderelection.RunOrDie(electorCtx, leaderelection.LeaderElectionConfig{
			Name: leaseName, Lock: e.lock, ReleaseOnCancel: true,
			LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) { won <- term },
				OnStoppedLeading: func() {},
			},
		})
	})
	select {
	case <-ctx.Done():
	case term := <-won:
		if err := e.lead(ctx, term); err != nil {
			ctrllog.FromContext(ctx).Error(err, "the leader's work failed; giving up the Lease")
		}
	}
}

// lead runs the work until either context ends or any part of it fails.
func (e *Election) lead(ctx, term context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(term, stop)
	running, ctx := errgroup.WithContext(ctx)
	for _, work := range e.work {
		running.Go(func() error { return work.Start(ctx) })
	}
	return running.Wait()
}
