package policy

import (
	"context"

	"runnergate.io/runnergate/internal/memo"
	"runnergate.io/runnergate/internal/scope"
)

// AskOnce returns Forges that ask about each scope once, for one scan or check.
// The forges' own cache would ask again for every runner of a missing scope.
func AskOnce(forges Forges) Forges { return &askOnce{Forges: forges} }

type askOnce struct {
	Forges
	answers memo.Map[scope.Target, scope.Info]
}

func (a *askOnce) Lookup(ctx context.Context, target scope.Target) (scope.Info, error) {
	return a.answers.Get(target, func() (scope.Info, error) { return a.Forges.Lookup(ctx, target) })
}
