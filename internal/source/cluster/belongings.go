package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

const externalSecretsGroup = "external-secrets.io"

// candidate is a claim or Secret that may be the runner's alone.
type candidate struct {
	doubt string // why it may not be
	// essential is set for the runner's state and its token, which only another workload is likely to share.
	essential bool
}

// AddBelongings implements policy.Cluster. It lists the runner's claims and Secrets, and why any may be shared.
func (s *Snapshot) AddBelongings(ctx context.Context, subject *facts.Subject) error {
	namespace := subject.Metadata.Namespace
	claims, err := s.claimCandidates(ctx, subject)
	secrets := secretCandidates(subject.Workload)
	if len(claims)+len(secrets) == 0 && err == nil {
		return nil
	}
	found, unread := s.references.Get(namespace, func() (*references, error) { return s.findReferences(ctx, namespace) })
	if err != nil || unread != nil {
		return errors.New("not every workload that might share them could be read")
	}
	list := func(kind string, candidates map[string]candidate) (all []facts.Belonging) {
		for _, name := range slices.Sorted(maps.Keys(candidates)) {
			c := candidates[name]
			if other := found.otherReferrer(kind, name, subject.Metadata.UID); other != "" {
				c.doubt = other + " refers to it too"
			} else if kind == object.KindSecret && s.SearchEverything {
				c.doubt = s.secretDoubt(ctx, subject, name)
			} else if kind == object.KindSecret {
				c.doubt = "only runnergate scan can check who else owns or uses it"
			}
			if !c.essential && !found.complete {
				c.doubt = cmp.Or(c.doubt, "not every kind of object that could refer to it was searched")
			}
			reference := corev1.ObjectReference{APIVersion: "v1", Kind: kind, Namespace: namespace, Name: name}
			all = append(all, facts.Belonging{ObjectReference: reference, Doubt: c.doubt})
		}
		return all
	}
	ownSecrets := list(object.KindSecret, secrets)
	// ExternalSecrets go before their Secrets, which they would otherwise make again.
	subject.Belongings = slices.Concat(list(object.KindClaim, claims), s.externalSecretsFor(ctx, ownSecrets), ownSecrets)
	return nil
}

func (s *Snapshot) claimCandidates(ctx context.Context, subject *facts.Subject) (map[string]candidate, error) {
	prefixes := subject.ClaimPrefixes()
	if len(prefixes)+len(subject.ClaimNames()) == 0 {
		return nil, nil
	}
	all, err := s.claims.Get(subject.Metadata.Namespace, func() (*corev1.PersistentVolumeClaimList, error) {
		return s.API.core.PersistentVolumeClaims(subject.Metadata.Namespace).List(ctx, metav1.ListOptions{})
	})
	if err != nil {
		return nil, err
	}
	found := map[string]candidate{}
	for i := range all.Items {
		claim := &all.Items[i]
		named := slices.IndexFunc(subject.Pod.Volumes, func(v object.Volume) bool {
			return v.Claim != nil && v.Claim.ClaimName == claim.Name
		})
		var c candidate
		if prefix, ordinal, ok := object.SplitOrdinal(claim.Name); ok && slices.Contains(prefixes, prefix) {
			c = ordinalCandidate(subject.Workload, claim, ordinal)
		} else if named >= 0 {
			c = mountedCandidate(subject.Workload, claim, subject.Pod.Volumes[named])
		} else {
			continue
		}
		for _, owner := range claim.OwnerReferences {
			if owner.UID != subject.Metadata.UID && owner.Kind != object.KindPod {
				c.doubt = owner.Kind + " " + owner.Name + " owns it"
			}
		}
		found[claim.Name] = c
	}
	return found, nil
}

// ordinalCandidate distinguishes the claim of a pod that was scaled away from a copy whose name ends in a number.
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

func mountedCandidate(w *runner.Workload, claim *corev1.PersistentVolumeClaim, volume object.Volume) candidate {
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
	for _, name := range []string{w.Spec.ConfigSecret, w.Registration.Slot.SecretKey().Name} {
		found[name] = candidate{essential: true}
	}
	delete(found, "")
	delete(found, scope.SecretName)
	return found
}

type externalSecret struct {
	Metadata object.Named `json:"metadata"`
	Spec     struct {
		Target object.Named `json:"target"`
	} `json:"spec"`
}

// externalSecretsFor returns the ExternalSecrets that make those of the Secrets that are the runner's alone.
func (s *Snapshot) externalSecretsFor(ctx context.Context, secrets []facts.Belonging) (found []facts.Belonging) {
	version := schema.GroupVersion{Group: externalSecretsGroup, Version: s.groups[externalSecretsGroup]}
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(b facts.Belonging) bool { return b.Doubt != "" })
	if version.Version == "" || len(secrets) == 0 {
		return nil
	}
	resource, namespace := version.WithResource("externalsecrets"), secrets[0].Namespace
	all, _ := s.externalSecrets.Get(namespace, func() (all []externalSecret, err error) {
		err = List(ctx, s.API, resource, namespace, func(e *externalSecret) { all = append(all, *e) })
		return all, s.Note(resource.GroupResource().String(), err)
	})
	for _, source := range all {
		target := cmp.Or(source.Spec.Target.Name, source.Metadata.Name)
		if slices.ContainsFunc(secrets, func(b facts.Belonging) bool { return b.Name == target }) {
			found = append(found, facts.Belonging{ObjectReference: corev1.ObjectReference{
				APIVersion: version.String(), Kind: "ExternalSecret", Namespace: namespace, Name: source.Metadata.Name,
			}})
		}
	}
	return found
}

// secretDoubt reads a Secret's metadata, and not its data, to see whether another controller made it.
func (s *Snapshot) secretDoubt(ctx context.Context, subject *facts.Subject, name string) string {
	var secret object.Object
	request := s.API.request("GET", corev1.SchemeGroupVersion.WithResource("secrets"), subject.Metadata.Namespace).
		Name(name).SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
	if err := decode(ctx, request, &secret); client.IgnoreNotFound(err) != nil {
		return "its owners could not be read"
	}
	for _, owner := range secret.Metadata.Owners {
		if owner.UID != subject.Metadata.UID && owner.Kind != "ExternalSecret" {
			return owner.Kind + " " + owner.Name + " owns it"
		}
	}
	return ""
}
