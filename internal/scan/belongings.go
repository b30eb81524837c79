package scan

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runnergate.io/runnergate/internal/cluster"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

const (
	kindSecret           = "Secret"
	externalSecretsGroup = "external-secrets.io"
)

// belonging is a claim or a Secret.
type belonging struct{ kind, namespace, name string }

func (inv *inventory) noteUses(w *runner.Workload, r *root) {
	use := func(kind, name string) {
		key := belonging{kind, w.Metadata.Namespace, name}
		if user, used := inv.users[key]; used && user != r {
			inv.users[key] = nil
		} else {
			inv.users[key] = r
		}
	}
	for _, claim := range w.ClaimNames() {
		use(kindClaim, claim)
	}
	for _, secret := range w.SecretNames() {
		use(kindSecret, secret)
	}
	for _, secret := range w.Pod.PullSecrets {
		use(kindSecret, secret.Name)
	}
}

// findBelongings lists what would be left of a runner whose scope is gone.
func (p *pass) findBelongings(ctx context.Context, s *rule.Subject) {
	// Something out of sight might share them, and advice to delete must be right.
	if slices.ContainsFunc(runner.Kinds, func(k runner.Kind) bool { return p.unseenKinds[k.Kind] && !k.Inner }) {
		s.Live.BelongingsUnknown = true
		return
	}
	namespace := s.Metadata.Namespace
	add := func(apiVersion, kind, name string) {
		s.Live.Belongings = append(s.Live.Belongings, corev1.ObjectReference{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name})
	}
	claims := slices.Compact(slices.Sorted(slices.Values(s.ClaimNames())))
	for _, prefix := range s.ClaimPrefixes() {
		claims = append(claims, p.Storage.OrdinalClaims(namespace, prefix)...)
	}
	for _, claim := range p.onlyUsedBy(s, kindClaim, claims) {
		add("v1", kindClaim, claim)
	}
	secrets := p.onlyUsedBy(s, kindSecret, s.SecretNames())
	for _, source := range p.externalSecretsIn(ctx, namespace) { // first, or they would make the Secrets again
		if slices.Contains(secrets, cmp.Or(source.Spec.Target.Name, source.Metadata.Name)) {
			add(externalSecretsGroup+"/"+p.groups[externalSecretsGroup], "ExternalSecret", source.Metadata.Name)
		}
	}
	for _, secret := range secrets {
		add("v1", kindSecret, secret)
	}
}

func (p *pass) onlyUsedBy(s *rule.Subject, kind string, names []string) []string {
	own := p.inventory.rootOf[s.Metadata.UID]
	return slices.DeleteFunc(names, func(name string) bool {
		user, used := p.inventory.users[belonging{kind, s.Metadata.Namespace, name}]
		return used && user != own || kind == kindSecret && name == scope.SecretName
	})
}

type externalSecret struct {
	Metadata runner.Named `json:"metadata"`
	Spec     struct {
		Target runner.Named `json:"target"`
	} `json:"spec"`
}

func (p *pass) externalSecretsIn(ctx context.Context, namespace string) []externalSecret {
	resource := schema.GroupVersionResource{Group: externalSecretsGroup, Version: p.groups[externalSecretsGroup], Resource: "externalsecrets"}
	if resource.Version == "" {
		return nil
	}
	all, err := p.externalSecrets.Get(namespace, func() (all []externalSecret, err error) {
		err = cluster.List(ctx, p.API, resource, namespace, func(e *externalSecret) { all = append(all, *e) })
		return all, err
	})
	if err != nil {
		p.note(resource.GroupResource().String(), err)
	}
	return all
}
