// Package watch is the leader's loop: scan, compare with the last scan, tell, repair.
package watch

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/event"
	"runnergate.io/runnergate/internal/scan"
)

const passTimeout = 10 * time.Minute

// Options are what a Watcher works with.
type Options struct {
	Config *config.Config
	Scan   func(context.Context, scan.Selection) (*scan.Result, error)
	// Namespaces need only hold those that have the mode label.
	Namespaces client.Reader
	// Delete is used by the repairs alone.
	Delete   func(context.Context, corev1.ObjectReference) error
	Events   *event.Recorder
	Registry prometheus.Registerer
	Log      logr.Logger
}

// Watcher reports what breaks after admission. It runs on the leader only.
type Watcher struct {
	Options
	ledger      *ledger
	repairer    *repairer
	lastSuccess *prometheus.GaugeVec
	unseen      []string // in the last scan
}

// New returns a Watcher and registers its metrics.
func New(options Options) *Watcher {
	w := &Watcher{
		Options:  options,
		ledger:   newLedger(options),
		repairer: newRepairer(options),
		// A vector, so that a replica which does not lead exports nothing.
		lastSuccess: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "runnergate_watch_last_success_timestamp_seconds",
			Help: "When the leader last finished a scan, in Unix time.",
		}, nil),
	}
	options.Registry.MustRegister(w.ledger.gauge, w.lastSuccess)
	return w
}

// Start scans until ctx ends.
func (w *Watcher) Start(ctx context.Context) error {
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		defer collectEagerly()()
		if err := w.Pass(ctx); err != nil && ctx.Err() == nil {
			w.Log.Error(err, "the scan failed; findings stay as they were")
		}
	}, w.Config.Watch.Interval.Value())
	// Another replica may lead next. What is open stays known, in case this one does.
	w.ledger.gauge.Reset()
	w.lastSuccess.Reset()
	return nil
}

// collectEagerly keeps a scan from setting the process's size. The collector lets the heap
// grow to twice what is live, and for a second or two a scan holds every runner.
func collectEagerly() (done func()) {
	const scanPercent = 25
	usual := debug.SetGCPercent(scanPercent)
	return func() {
		debug.SetGCPercent(usual)
		debug.FreeOSMemory()
	}
}

// Pass scans once.
func (w *Watcher) Pass(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	selection, _, err := w.namespaces(ctx)
	if err != nil {
		return err
	}
	selection.Suspects = w.ledger.restingOnLogs()
	result, err := w.Scan(ctx, selection)
	if err != nil {
		return err
	}
	if len(result.Unseen) > 0 && !slices.Equal(result.Unseen, w.unseen) {
		w.Log.Info("the scan could not see everything", "unseen", result.Unseen)
	}
	w.unseen = result.Unseen
	w.ledger.update(ctx, result)
	_, enforced, err := w.namespaces(ctx) // afresh: one may have been set to audit during the scan
	if err != nil {
		return err
	}
	w.repairer.repair(ctx, slices.Concat(result.Findings...), enforced, time.Now())
	w.lastSuccess.WithLabelValues().SetToCurrentTime()
	return nil
}

// namespaces returns those to scan, and those of them in which verdicts take effect.
func (w *Watcher) namespaces(ctx context.Context) (scan.Selection, map[string]bool, error) {
	selection, enforced := scan.Selection{Homeless: true}, map[string]bool{}
	var labelled corev1.NamespaceList
	if err := w.Namespaces.List(ctx, &labelled); err != nil {
		return selection, nil, fmt.Errorf("list namespaces: %w", err)
	}
	for _, namespace := range labelled.Items {
		mode := config.Mode(namespace.Labels[config.ModeLabel])
		if mode == config.Enforce || mode == config.Audit {
			selection.Namespaces = append(selection.Namespaces, namespace.Name)
			enforced[namespace.Name] = mode == config.Enforce && w.Config.Mode == config.Enforce
		}
	}
	return selection, enforced, nil
}
