package scan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runnergate.io/runnergate/internal/cluster"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

const externalSecretsGroup = "external-secrets.io"

// candidate is a claim or Secret that may be the runner's alone.
type candidate struct {
	doubt string // what speaks against that
	// essential marks the runner's state and its token. Only a workload is likely to share those.
	essential bool
}

// findBelongings lists what a runner would leave behind, and why any of it may not be the runner's alone.
func (p *pass) findBelongings(ctx context.Context, s *rule.Subject) {
	namespace := s.Metadata.Namespace
	claims, err := p.claimCandidates(ctx, s)
	secrets := secretCandidates(s.Workload)
	if len(claims)+len(secrets) == 0 && err == nil {
		return
	}
	references, _ := p.references.Get(namespace, func() (*cluster.References, error) {
		return p.API.FindReferences(ctx, namespace, p.SearchEverything), nil
	})
	if s.Live.BelongingsUnknown = err != nil || !references.Workloads; s.Live.BelongingsUnknown {
		return
	}
	list := func(kind string, candidates map[string]candidate) (all []rule.Belonging) {
		for _, name := range slices.Sorted(maps.Keys(candidates)) {
			c := candidates[name]
			if other := references.OtherUser(kind, name, s.Metadata.UID); other != "" {
				c.doubt = other + " refers to it too"
			} else if !c.essential && !references.Everything {
				c.doubt = cmp.Or(c.doubt, "not every kind of object that could refer to it was searched")
			}
			reference := corev1.ObjectReference{APIVersion: "v1", Kind: kind, Namespace: namespace, Name: name}
			all = append(all, rule.Belonging{ObjectReference: reference, Doubt: c.doubt})
		}
		return all
	}
	ownSecrets := list(cluster.KindSecret, secrets)
	// ExternalSecrets go before their Secrets, which they would otherwise make again.
	s.Live.Belongings = slices.Concat(list(kindClaim, claims), p.externalSecretsFor(ctx, ownSecrets), ownSecrets)
}

func (p *pass) claimCandidates(ctx context.Context, s *rule.Subject) (map[string]candidate, error) {
	prefixes := s.ClaimPrefixes()
	if len(prefixes)+len(s.ClaimNames()) == 0 {
		return nil, nil
	}
	all, err := p.claims.Get(s.Metadata.Namespace, func() (*corev1.PersistentVolumeClaimList, error) {
		return p.API.CoreV1().PersistentVolumeClaims(s.Metadata.Namespace).List(ctx, metav1.ListOptions{})
	})
	if err != nil {
		return nil, err
	}
	found := map[string]candidate{}
	for i := range all.Items {
		claim := &all.Items[i]
		named := slices.IndexFunc(s.Pod.Volumes, func(v runner.Volume) bool {
			return v.Claim != nil && v.Claim.ClaimName == claim.Name
		})
		var c candidate
		if prefix, ordinal, ok := runner.SplitOrdinal(claim.Name); ok && slices.Contains(prefixes, prefix) {
			c = ordinalCandidate(s.Workload, claim, ordinal)
		} else if named >= 0 {
			c = mountedCandidate(s.Workload, claim, s.Pod.Volumes[named])
		} else {
			continue
		}
		for _, owner := range claim.OwnerReferences {
			if owner.UID != s.Metadata.UID && owner.Kind != runner.KindPod {
				c.doubt = owner.Kind + " " + owner.Name + " owns it"
			}
		}
		found[claim.Name] = c
	}
	return found, nil
}

// ordinalCandidate tells the claim of a pod that was scaled away from a copy whose name ends in a number.
func ordinalCandidate(w *runner.Workload, claim *corev1.PersistentVolumeClaim, ordinal int64) candidate {
	const maxScaledAway = 100
	labelled := labels.SelectorFromSet(w.Spec.Selector.MatchLabels).Matches(labels.Set(claim.Labels))
	near := ordinal < int64(w.Spec.Ordinals.Start)+int64(w.Capacity())+maxScaledAway
	copied := claim.Spec.DataSource != nil || claim.Spec.DataSourceRef != nil
	if w.HasOrdinal(ordinal) || labelled && near && !copied {
		return candidate{essential: true}
	}
	return candidate{doubt: "only its name suggests that the StatefulSet made it"}
}

func mountedCandidate(w *runner.Workload, claim *corev1.PersistentVolumeClaim, volume runner.Volume) candidate {
	var writes, holdsState bool
	for _, c := range w.Containers {
		state := c.MountOf(w.StateFile(c.Container))
		for _, m := range c.Mounts {
			if m.Name != volume.Name {
				continue
			}
			if m.SubPath+m.SubPathExpr != "" {
				return candidate{doubt: "the runner mounts only a part of it"}
			}
			writes = writes || !m.ReadOnly && !volume.Claim.ReadOnly
			holdsState = holdsState || state != nil && *state == m && !w.Flavor.ForGitHub()
		}
	}
	switch {
	case !writes:
		return candidate{doubt: "the runner does not write to it"}
	case !holdsState && slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany):
		return candidate{doubt: "it is ReadWriteMany, so it is made to be shared"}
	}
	return candidate{essential: holdsState}
}

func secretCandidates(w *runner.Workload) map[string]candidate {
	found := map[string]candidate{}
	for _, name := range w.SecretNames() {
		found[name] = candidate{}
	}
	essential := []string{w.Spec.ConfigSecret}
	if slot := w.Registration.Slot; slot.Found() && slot.Sets(slot.Env) {
		essential = append(essential, slot.Container.Env[slot.EnvIndex(slot.Env)].SecretKey().Name)
	}
	for _, name := range essential {
		found[name] = candidate{essential: true}
	}
	delete(found, "")
	delete(found, scope.SecretName)
	return found
}

type externalSecret struct {
	Metadata runner.Named `json:"metadata"`
	Spec     struct {
		Target runner.Named `json:"target"`
	} `json:"spec"`
}

// externalSecretsFor returns the ExternalSecrets that make those of the Secrets that are the runner's alone.
func (p *pass) externalSecretsFor(ctx context.Context, secrets []rule.Belonging) (found []rule.Belonging) {
	version := schema.GroupVersion{Group: externalSecretsGroup, Version: p.groups[externalSecretsGroup]}
	if version.Version == "" || len(secrets) == 0 {
		return nil
	}
	resource, namespace := version.WithResource("externalsecrets"), secrets[0].Namespace
	all, err := p.externalSecrets.Get(namespace, func() (all []externalSecret, err error) {
		err = cluster.List(ctx, p.API, resource, namespace, func(e *externalSecret) { all = append(all, *e) })
		return all, err
	})
	if err != nil {
		p.note(resource.GroupResource().String(), err)
	}
	for _, source := range all {
		target := cmp.Or(source.Spec.Target.Name, source.Metadata.Name)
		if slices.ContainsFunc(secrets, func(b rule.Belonging) bool { return b.Name == target && b.Doubt == "" }) {
			found = append(found, rule.Belonging{ObjectReference: corev1.ObjectReference{
				APIVersion: version.String(), Kind: "ExternalSecret", Namespace: namespace, Name: source.Metadata.Name,
			}})
		}
	}
	return found
}
