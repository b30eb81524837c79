// Package adopt works out what a cluster's runners need before runnergate enforces. It changes nothing in the cluster.
package adopt

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/memo"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scan"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/source/installed"
	"runnergate.io/runnergate/internal/source/records"
)

// Adopter plans for one cluster.
type Adopter struct {
	API    *cluster.API
	Reader client.Reader
	Setup  installed.Setup
	// WritesGrants replaces the setup's grants with the least that the runners need. Otherwise they are the user's.
	WritesGrants bool

	forges    *forge.Set // with every scope granted
	workloads memo.Map[*facts.Subject, *workload]
}

// Plan is what adopt found.
type Plan struct {
	config     *config.Config // as it is, or will be, installed
	installed  bool           // config is the installed one
	hasInstall bool
	selection  cluster.Selection
	workloads  []*workload
	// Blockers would harm a runner under enforcement, and unchecked might. Each has a line, and then its advice.
	blockers, unchecked, notes []string

	dir, valuesFile string
}

// workload is a runner, or another object with runnergate's annotations.
type workload struct {
	*facts.Subject
	scanned policy.Evaluation
	// detailed is the workload as read with its ConfigMaps and the key names of its Secrets.
	detailed *runner.Workload
	files    *namespaceFiles

	target   scope.Target // zero if it could not be placed
	alias    string       // its own address for the forge, if the configuration lacks that
	unplaced string       // why

	patch     patch
	patchFile string
	notes     []string
}

// Plan reads the cluster and the forges.
func (a *Adopter) Plan(ctx context.Context, selection cluster.Selection) (*Plan, error) {
	plan := &Plan{installed: a.Setup.Namespace != "", selection: selection, unchecked: slices.Clone(a.Setup.Problems)}
	hooks, _, _ := installed.Hooks(ctx, a.Reader) // if there is an install after all, helm refuses a second one
	plan.hasInstall = len(hooks) > 0
	if err := a.scan(ctx, plan); err != nil {
		return nil, err
	}
	for _, w := range plan.runners() {
		a.place(ctx, w)
	}
	var err error
	if plan.config, err = a.finalConfig(plan); err != nil {
		return nil, err
	}
	for _, w := range plan.runners() {
		a.planPatch(ctx, plan.config, w)
	}
	if err := a.judge(ctx, plan); err != nil {
		return nil, err
	}
	return plan, a.tryCredentials(ctx, plan)
}

// prepare has the scan grant every scope, and take every address that a runner uses for the forge's.
func (a *Adopter) prepare(scanner *scan.Scanner, roots []*cluster.Root) (err error) {
	if scanner.Policy.Config, err = widen(a.Setup.Config, roots); err != nil {
		return err
	}
	a.forges, err = a.Setup.Connect(scanner.Policy.Config.Forges)
	scanner.Policy.Forges = a.forges
	scanner.Records = &records.Source{Forges: a.forges, Store: &records.Store{}, HoldsToken: a.slotHoldsToken}
	return err
}

func (a *Adopter) scan(ctx context.Context, plan *Plan) error {
	scanner := scan.Scanner{
		API: a.API, Policy: policy.Policy{Config: a.Setup.Config, OutOfReach: a.Setup.OutOfReach},
		SearchEverything: true, KeepScripts: true, Prepare: a.prepare,
	}
	result, err := scanner.Take(ctx, plan.selection)
	if err != nil {
		return err
	}
	for _, unread := range result.Unread {
		plan.unchecked = append(plan.unchecked, fmt.Sprintf("Could not see %s.", unread))
	}
	for _, e := range result.Evaluations {
		if e.Subject.Volume == nil && !e.Subject.IsClaim() {
			w := a.workloadOf(ctx, e.Subject)
			w.scanned = e
			plan.workloads = append(plan.workloads, w)
		}
	}
	return nil
}

func (p *Plan) runners() []*workload {
	return slices.DeleteFunc(slices.Clone(p.workloads), func(w *workload) bool { return !w.IsRunner() })
}

func (w *workload) placed() bool { return !w.target.Scope.IsZero() }

// ExitCode is clean only if it is safe to enforce.
func (p *Plan) ExitCode() int {
	switch {
	case len(p.blockers) > 0:
		return report.ExitFindings
	case len(p.unchecked) > 0:
		return report.ExitIncomplete
	}
	return report.ExitClean
}
