package token

import (
	"slices"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/scope"
)

// use is a key that live pods both declare and refer to.
type use struct {
	target  scope.Target
	waiting bool // one of them is not ready, so a container may start at any moment
}

// usesOf leaves grants to its caller. The key's hash says which forge was chosen at admission.
func usesOf(pods []*facts.TokenRefs, forges scope.Directory) map[string]use {
	uses := map[string]use{}
	for _, pod := range pods {
		declared, _, err := forges.Read(pod.Scope)
		if err != nil {
			continue
		}
		for _, f := range forges {
			target := scope.Target{Forge: f.Name, Scope: declared}
			if key := target.Key(); slices.Contains(pod.Keys, key) {
				uses[key] = use{target: target, waiting: uses[key].waiting || !pod.Ready}
			}
		}
	}
	return uses
}
