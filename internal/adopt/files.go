package adopt

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/memo"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// namespaceFiles reads a runner's ConfigMaps and Secrets from the cluster. It implements runner.Files.
type namespaceFiles struct {
	configMap func(name string) *corev1.ConfigMap
	secret    func(name string) *corev1.Secret
	err       error // the first, other than that an object does not exist
}

// workloadOf reads a subject's ConfigMaps and Secrets, each of them once.
func (a *Adopter) workloadOf(ctx context.Context, s *facts.Subject) *workload {
	w, _ := a.workloads.Get(s, func() (*workload, error) { // files keeps any error
		core, f := a.API.CoreV1(), &namespaceFiles{}
		f.configMap = readOnce(ctx, core.ConfigMaps(s.Metadata.Namespace).Get, &f.err)
		f.secret = readOnce(ctx, core.Secrets(s.Metadata.Namespace).Get, &f.err)
		return &workload{Subject: s, files: f, detailed: runner.ReadWith(s.Object, f)}, nil
	})
	return w
}

// readOnce returns a function that gets an object by name. The object is empty if it could not be read.
func readOnce[T any](
	ctx context.Context, get func(context.Context, string, metav1.GetOptions) (*T, error), firstErr *error,
) func(name string) *T {
	var read memo.Map[string, *T]
	return func(name string) *T {
		found, err := read.Get(name, func() (*T, error) { return get(ctx, name, metav1.GetOptions{}) })
		*firstErr = cmp.Or(*firstErr, client.IgnoreNotFound(err))
		return cmp.Or(found, new(T))
	}
}

func (f *namespaceFiles) ConfigMap(name string) map[string]string { return f.configMap(name).Data }

func (f *namespaceFiles) SecretKeys(name string) []string {
	return slices.Sorted(maps.Keys(f.secret(name).Data))
}

// slotHoldsToken reports whether the variable from which a runner registers holds a scope's token.
func (a *Adopter) slotHoldsToken(ctx context.Context, s *facts.Subject, target scope.Target) bool {
	w := a.workloadOf(ctx, s)
	return a.compareToken(ctx, w.files, w.detailed.Registration.Slot, target) == sameToken
}

// comparison is how a runner's token compares with a scope's.
type comparison uint8

const (
	notCompared comparison = iota
	sameToken
	otherToken // another scope's, or one that has been reset since
)

// compareToken compares in memory. It relies on Gitea and Forgejo, which give out a scope's current token again.
func (a *Adopter) compareToken(
	ctx context.Context, files *namespaceFiles, slot runner.Slot, target scope.Target,
) comparison {
	if !slot.Found() || a.Setup.Config.Directory.Named(target.Forge).Type == scope.GitHub {
		return notCompared
	}
	own := slot.Variable(slot.Env).Value
	if key := slot.SecretKey(); key.Name != "" {
		own = string(files.secret(key.Name).Data[key.Key])
	}
	if own = strings.TrimSpace(own); own == "" || strings.Contains(own, "$(") {
		return notCompared
	}
	info, err := a.forges.Lookup(ctx, target)
	if err != nil {
		return notCompared
	}
	token, err := a.forges.Token(ctx, target, info, forge.Need{MaxAge: forge.Fresh})
	switch {
	case err != nil:
		return notCompared
	case token.Reveal() == own:
		return sameToken
	}
	return otherToken
}
