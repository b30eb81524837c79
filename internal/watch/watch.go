// Package watch is the leader's loop: scan, compare with the last scan, report, repair.
package watch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/event"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/scan"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/source/cluster"
)

const passTimeout = 10 * time.Minute

// Options are what a Watcher works with.
type Options struct {
	Config *config.Config
	Scan   func(context.Context, cluster.Selection) (*scan.Result, error)
	// Namespaces need only hold those that have the mode label.
	Namespaces   client.Reader
	OwnNamespace string
	// Delete and DeleteRecord are used by the repairs alone.
	Delete       func(context.Context, corev1.ObjectReference) error
	DeleteRecord func(ctx context.Context, forge string, in scope.Info, id int64) error
	// Reports, if set, writes OpenReports Reports. It must not be cached.
	Reports  client.Client
	Events   *event.Recorder
	Registry prometheus.Registerer
	Log      logr.Logger
	// BeforePass, if set, is called before each pass of Start, and the function that it returns afterwards.
	BeforePass func() (after func())
}

// Watcher reports what breaks after admission. It runs on the leader only.
type Watcher struct {
	Options
	ledger   *ledger
	reporter *reporter
	repairer *repairer
	unread   []string // in the last scan

	// A replica that does not lead exports none of these.
	findings, exceptions, lastSuccess *gauge
}

// New returns a Watcher and registers its metrics.
func New(options Options) *Watcher {
	w := &Watcher{
		Options:  options,
		ledger:   newLedger(options),
		reporter: &reporter{Options: options},
		repairer: newRepairer(options),
		findings: newGauge("runnergate_finding",
			"1 for as long as a rule finds something wrong with a live object. Action deny: it would be refused.",
			"rule", "namespace", "kind", "name", "action"),
		exceptions: newGauge("runnergate_exceptions",
			"How many runnergate.io/ignore annotations switch a rule off in a namespace.", "rule", "namespace"),
		lastSuccess: newGauge("runnergate_watch_last_success_timestamp_seconds",
			"When the leader last finished a scan, in Unix time."),
	}
	options.Registry.MustRegister(w.findings, w.exceptions, w.lastSuccess)
	return w
}

// Start scans until ctx ends.
func (w *Watcher) Start(ctx context.Context) error {
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		if w.BeforePass != nil {
			defer w.BeforePass()()
		}
		if err := w.Pass(ctx); err != nil && ctx.Err() == nil {
			w.Log.Error(err, "the scan failed; findings stay as they were")
		}
	}, w.Config.Watch.Interval.Value())
	// Another replica may lead next. What is open stays known, in case this one does.
	w.findings.set(nil)
	w.exceptions.set(nil)
	w.lastSuccess.set(nil)
	return nil
}

// Pass scans once. It returns a panic as an error, since the same process answers reviews.
func (w *Watcher) Pass(ctx context.Context) (err error) {
	defer policy.Recover(&err)
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	selection, _, err := w.namespaces(ctx)
	if err != nil {
		return err
	}
	result, err := w.Scan(ctx, selection)
	if err != nil {
		return err
	}
	if len(result.Unread) > 0 && !slices.Equal(result.Unread, w.unread) {
		w.Log.Info("the scan could not see everything", "unseen", result.Unread)
	}
	w.unread = result.Unread
	unannounced := w.ledger.update(result)
	w.findings.set(w.ledger.series())
	w.exceptions.set(exceptionSeries(result.Evaluations))
	w.ledger.announce(ctx, unannounced)
	_, enforced, err := w.namespaces(ctx) // afresh: one may have been set to audit during the scan
	if err != nil {
		return err
	}
	w.repairer.repair(ctx, repairable(result), enforced, time.Now())
	w.reporter.update(ctx, selection.Namespaces, result)
	w.lastSuccess.set([]series{{value: float64(time.Now().UnixMilli()) / 1000}})
	return nil
}

// namespaces returns those to scan, and those of them in which verdicts take effect.
func (w *Watcher) namespaces(ctx context.Context) (cluster.Selection, map[string]bool, error) {
	modes, err := policy.Modes{OwnNamespace: w.OwnNamespace, Configured: w.Config.Mode}.List(ctx, w.Namespaces)
	enforced := map[string]bool{}
	for name, mode := range modes {
		enforced[name] = mode == config.Enforce
	}
	return cluster.Selection{DeletedNamespaces: true, Namespaces: slices.Sorted(maps.Keys(modes))}, enforced, err
}
