package check

import (
	"context"

	"k8s.io/client-go/util/workqueue"

	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/source/files"
)

var fileRules = policy.RulesWhere(func(r *rule.Rule) bool { return r.SeesFiles })

// addHidden adds warnings about the runners and scopes that only ConfigMaps and Secrets show.
func addHidden(ctx context.Context, p policy.Policy, set *files.Set, evaluations []policy.Evaluation) {
	const inFlight = 8
	p.Forges = policy.AskOnce(p.Forges)
	workqueue.ParallelizeUntil(ctx, inFlight, len(evaluations), func(i int) {
		o, e := set.Objects[i], &evaluations[i]
		if o.WithFiles == nil || o.Written.Text != "" {
			return
		}
		// Its env includes the variables from envFrom, so a path into it would not match the manifest.
		o.WithFiles.Written.Field, o.WithFiles.Forge.Field = o.PodField("containers"), o.PodField("containers")
		s := resolve(&p, o, o.WithFiles)
		if s.WithFiles, s.Unrecognised = true, !o.IsRunner(); s.Unrecognised {
			e.Subject = s
		}
		hidden := p.Evaluate(ctx, s, fileRules)
		hidden.WarnInsteadOfDeny("; the webhook admits it, as it does not read the ConfigMap that has the scope")
		e.Results = append(e.Results, hidden.Results...)
	})
}
