package adopt

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// namespaceFiles reads a runner's ConfigMaps and Secrets from the cluster. It implements runner.Files.
type namespaceFiles struct {
	configMap func(name string) map[string]string
	secret    func(name string) map[string][]byte
	err       error // the first, other than that an object does not exist
}

func (a *Adopter) filesOf(ctx context.Context, s *facts.Subject) *namespaceFiles {
	return newFiles(ctx, a.API.CoreV1(), s.Metadata.Namespace)
}

func newFiles(ctx context.Context, core corev1client.CoreV1Interface, namespace string) *namespaceFiles {
	f := &namespaceFiles{}
	f.configMap = func(name string) map[string]string {
		found, err := core.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
		if f.err = cmp.Or(f.err, client.IgnoreNotFound(err)); err != nil {
			return nil
		}
		return found.Data
	}
	f.secret = func(name string) map[string][]byte {
		found, err := core.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
		if f.err = cmp.Or(f.err, client.IgnoreNotFound(err)); err != nil {
			return nil
		}
		return found.Data
	}
	return f
}

func (f *namespaceFiles) ConfigMap(name string) map[string]string { return f.configMap(name) }

func (f *namespaceFiles) SecretKeys(name string) []string {
	return slices.Sorted(maps.Keys(f.secret(name)))
}

// slotHoldsToken reports whether the variable from which a runner registers holds a scope's token.
func (a *Adopter) slotHoldsToken(ctx context.Context, s *facts.Subject, target scope.Target) bool {
	files := a.filesOf(ctx, s)
	slot := runner.ReadWith(s.Object, files).Registration.Slot
	return slot.Found() && a.holdsToken(ctx, files, slot, target)
}

// holdsToken compares in memory. It relies on Gitea and Forgejo, which give out a scope's current token again.
func (a *Adopter) holdsToken(ctx context.Context, files *namespaceFiles, slot runner.Slot, target scope.Target) bool {
	own := slot.Variable(slot.Env).Value
	if key := slot.SecretKey(); key.Name != "" {
		own = string(files.secret(key.Name)[key.Key])
	}
	if own = strings.TrimSpace(own); own == "" || a.Setup.Config.Directory.Named(target.Forge).Type == scope.GitHub {
		return false
	}
	info, err := a.forges.Lookup(ctx, target)
	if err != nil {
		return false
	}
	token, err := a.forges.Token(ctx, target, info, forge.Need{MaxAge: forge.Fresh})
	return err == nil && token.Reveal() == own
}
