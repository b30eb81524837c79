package watch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/scan"
)

const (
	deletionsPerPass = 10
	firstBackOff     = 2 * time.Minute
	maxBackOff       = time.Hour
	// forgetAfter is long, because a finding always goes away for a while after its repair.
	forgetAfter = 2 * maxBackOff
)

// repairFor holds the only kinds that runnergate ever deletes.
var repairFor = map[string]config.Repair{
	object.KindPod:             config.StuckRunnerPods,
	object.KindEphemeralRunner: config.FailedEphemeralRunners,
}

// round is one attempt to repair a runner. It may take several passes, and the next must wait for the back-off.
type round struct {
	pending map[types.UID]bool
	backOff time.Duration
	started time.Time
}

type repairer struct {
	Options
	rounds map[findingKey]*round
}

func newRepairer(options Options) *repairer {
	return &repairer{Options: options, rounds: map[findingKey]*round{}}
}

// repairable returns the findings that name something to delete.
func repairable(scanned *scan.Result) (findings []rule.Finding) {
	for _, e := range scanned.Evaluations {
		findings = append(findings, slices.DeleteFunc(e.Findings(), func(f rule.Finding) bool {
			return len(f.Replace)+len(f.Deregister) == 0
		})...)
	}
	return findings
}

func (r *repairer) repair(ctx context.Context, findings []rule.Finding, enforced map[string]bool, now time.Time) {
	maps.DeleteFunc(r.rounds, func(_ findingKey, past *round) bool { return now.Sub(past.started) > forgetAfter })
	budget := deletionsPerPass
	for _, f := range findings {
		if enforced[f.Object.Namespace] && slices.Contains(r.Config.Watch.Repairs, config.StaleRunnerRecords) {
			for _, d := range f.Deregister[:min(len(f.Deregister), budget)] {
				budget--
				r.deregister(ctx, f, d)
			}
		}
		targets := slices.DeleteFunc(slices.Clone(f.Replace), func(o corev1.ObjectReference) bool {
			return !enforced[o.Namespace] || !slices.Contains(r.Config.Watch.Repairs, repairFor[o.Kind])
		})
		if len(targets) == 0 || budget == 0 {
			continue
		}
		current := r.roundFor(findingKey{f.Rule, keyOf(f.Object)}, targets, now)
		for _, target := range targets {
			if budget > 0 && current.pending[target.UID] {
				budget--
				current.pending[target.UID] = r.replace(ctx, f, target)
			}
		}
	}
}

// roundFor returns the round under way, or starts the next one if it is due.
func (r *repairer) roundFor(key findingKey, targets []corev1.ObjectReference, now time.Time) *round {
	last := r.rounds[key]
	if last != nil && now.Sub(last.started) < last.backOff {
		return last
	}
	next := &round{pending: map[types.UID]bool{}, backOff: firstBackOff, started: now}
	if last != nil {
		next.backOff = min(2*last.backOff, maxBackOff)
	}
	for _, target := range targets {
		next.pending[target.UID] = true
	}
	r.rounds[key] = next
	return next
}

// replace deletes an object, unless it has changed since the scan. The next scan then judges it afresh.
func (r *repairer) replace(ctx context.Context, f rule.Finding, target corev1.ObjectReference) (changed bool) {
	repair := string(repairFor[target.Kind])
	log := r.Log.WithValues("repair", repair, "rule", f.Rule,
		"kind", target.Kind, "namespace", target.Namespace, "name", target.Name)
	switch err := r.Delete(ctx, target); {
	case apierrors.IsConflict(err):
		return true
	case apierrors.IsNotFound(err): // someone else got there first
	case err != nil:
		log.Error(err, "repair failed")
		r.Events.Warning(f.Object, repair, "could not delete "+report.Name(target)+": "+phrase.Line(err.Error()))
	default:
		log.Info("repaired")
		r.Events.Repaired(f.Object, target, repair,
			"deleted "+report.Name(target)+" because of "+f.Rule+", so that its controller makes a new one")
	}
	return false
}

// deregister deletes the record of a pod that is gone. The Event names the record by its ID, so that each is its own.
func (r *repairer) deregister(ctx context.Context, f rule.Finding, d rule.Deregistration) {
	repair := string(config.StaleRunnerRecords)
	what := fmt.Sprintf("record %d (%s) of %s", d.Record.ID, phrase.Quote(d.Record.Name), d.Scope.Canonical.Describe())
	switch err := r.DeleteRecord(ctx, d.Forge, d.Scope, d.Record.ID); {
	case errors.Is(err, forge.ErrNoRecord):
	case err != nil:
		r.Log.Error(err, "repair failed", "repair", repair, "record", what)
		r.Events.Warning(f.Object, repair, "could not delete "+what+": "+err.Error())
	default:
		r.Log.Info("repaired", "repair", repair, "record", what)
		record := corev1.ObjectReference{Kind: "RunnerRecord", Name: strconv.FormatInt(d.Record.ID, 10)}
		r.Events.Repaired(f.Object, record, repair, "deleted "+what+", whose pod is gone")
	}
}
