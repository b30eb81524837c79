package check

import (
	"context"

	"k8s.io/client-go/util/workqueue"

	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/source/files"
)

// scopeRules judge a scope that the webhook cannot see.
var scopeRules = []*rule.Rule{rule.ScopeMissing, rule.ScopeInactive, rule.ScopeRenamed, rule.ScopeUnverified}

// addHidden adds warnings about the runners and scopes that only ConfigMaps and Secrets show.
func addHidden(ctx context.Context, p policy.Policy, set *files.Set, evaluations []policy.Evaluation) {
	const inFlight = 8
	p.Forges = policy.AskOnce(p.Forges)
	workqueue.ParallelizeUntil(ctx, inFlight, len(evaluations), func(i int) {
		o, e := set.Objects[i], &evaluations[i]
		if o.WithFiles == nil || o.Written.Text != "" {
			return
		}
		// The fields that it found count variables that are not in the manifest.
		o.WithFiles.Written.Field, o.WithFiles.Forge.Field = o.PodField("containers"), o.PodField("containers")
		s := resolve(&p, o, o.WithFiles)
		var rules []*rule.Rule
		if s.Unrecognised = !o.IsRunner(); s.Unrecognised {
			e.Subject, rules = s, append(rules, rule.ScopeUndeclared)
		}
		if !s.Binding.Scope.IsZero() {
			rules = append(rules, scopeRules...)
		}
		hidden := p.Evaluate(ctx, s, rules)
		warnInstead(hidden, "; the webhook admits it, as it does not read the ConfigMap that has the scope")
		e.Results = append(e.Results, hidden.Results...)
	})
}
