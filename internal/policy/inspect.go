package policy

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"golang.org/x/sync/errgroup"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/memo"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/scope"
)

// inFlight bounds the calls to forges and kubelets that run at once.
const inFlight = 8

var (
	volumeRules   = rulesWhere(func(r *rule.Rule) bool { return r.Needs&facts.Stranded != 0 })
	workloadRules = rulesWhere(func(r *rule.Rule) bool { return r.Needs&facts.Stranded == 0 })
	fileRules     = rulesWhere(func(r *rule.Rule) bool { return r.SeesFiles })
)

// rulesWhere returns the rules that pass a test, in their usual order.
func rulesWhere(keep func(*rule.Rule) bool) []*rule.Rule {
	return slices.DeleteFunc(slices.Clone(rule.All), func(r *rule.Rule) bool { return !keep(r) })
}

// Inspect evaluates subjects for callers that report and do not admit. It calls started, if set, before each one.
func (p Policy) Inspect(ctx context.Context, subjects []*facts.Subject, started func(i int)) ([]Evaluation, error) {
	p.Forges = AskOnce(p.Forges)
	evaluations := make([]Evaluation, len(subjects))
	var workers errgroup.Group
	workers.SetLimit(inFlight)
	for i, s := range subjects {
		if started != nil {
			started(i)
		}
		workers.Go(func() (err error) {
			defer Recover(&err)
			switch {
			case s.Volume != nil:
				evaluations[i] = p.Evaluate(ctx, s, volumeRules)
			case s.IsChild() && !s.Exists: // as in an export of a whole namespace; its parent is judged instead
				evaluations[i] = Evaluation{Subject: s}
			case s.WithFiles:
				evaluations[i] = p.Evaluate(ctx, s, fileRules)
			default:
				evaluations[i] = p.Evaluate(ctx, s, workloadRules)
			}
			return nil
		})
	}
	err := workers.Wait()
	return evaluations, cmp.Or(err, ctx.Err())
}

// Recover is deferred to turn a panic into an error. Outside a review, a panic would end the server.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

// AskOnce asks about each scope once. The forges' own cache would ask again for every runner of a missing scope.
func AskOnce(forges Forges) Forges { return &askOnce{Forges: forges} }

type askOnce struct {
	Forges
	answers memo.Map[scope.Target, scope.Info]
}

func (a *askOnce) Lookup(ctx context.Context, target scope.Target) (scope.Info, error) {
	return a.answers.Get(target, func() (scope.Info, error) { return a.Forges.Lookup(ctx, target) })
}
