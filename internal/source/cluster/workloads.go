package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/runner"
)

// inventory adds each object to its root as the pages arrive, so that a scan never holds all the pods.
type inventory struct {
	*Snapshot
	roots     []*Root
	rootOf    map[types.UID]*Root
	scaleSets map[types.NamespacedName]*Root
}

// ListWorkloads returns the runners, and any other workloads with runnergate's annotations.
func (s *Snapshot) ListWorkloads(ctx context.Context, progress func(step string)) (roots []*Root, err error) {
	if s.groups, err = s.API.Groups(ctx); err != nil {
		return nil, fmt.Errorf("reach the cluster: %w", err)
	}
	inv := inventory{s, nil, map[types.UID]*Root{}, map[types.NamespacedName]*Root{}}
	count, listedAny := 0, len(s.Selection.namespacesToList(false)) == 0
	for i := range object.Kinds {
		kind := &object.Kinds[i]
		if s.groups[kind.Group] == "" {
			continue
		}
		for _, namespace := range s.Selection.namespacesToList(strings.Contains(kind.Group, ".")) {
			err := s.API.Each(ctx, kind, namespace, func(stored *object.Stored) {
				if count++; count%100 == 0 {
					progress(fmt.Sprintf("listing %s (%d objects so far)", kind.Resource, count))
				}
				inv.add(stored)
			})
			listedAny = listedAny || err == nil
			if err := s.noteForbidden(kind.Kind, kind.GroupVersionResource().GroupResource().String(), err); err != nil {
				return nil, err
			}
		}
	}
	if !listedAny {
		return nil, errors.New("you may not list any kind of workload there: " +
			"choose a namespace with -n, or use a kubeconfig with more rights")
	}
	for _, r := range inv.roots {
		r.Pods = currentPods(r.Pods)
		sortPods(r.Replaced)
		r.sortJobs()
	}
	return inv.roots, nil
}

func (inv *inventory) add(stored *object.Stored) {
	m := &stored.Metadata
	if !inv.Selection.has(m.Namespace) {
		return
	}
	r, isRoot := inv.rootFor(stored)
	if stored.Kind != object.KindPod {
		inv.rootOf[m.UID] = r
	}
	if isRoot && !isOver(stored) {
		if w := runner.Read(&stored.Object); w.IsRunner() || hasOurAnnotation(w.Annotations) ||
			hasOurAnnotation(m.Annotations) {
			if r.Workload, r.Status, r.Manager = w, &stored.Status, managerOf(m); !inv.KeepScripts {
				dropLongValues(w)
			}
			inv.roots = append(inv.roots, r)
		}
	}
	if r.Workload == nil || !r.IsRunner() {
		return
	}
	if r.add(stored, time.Now()); stored.Kind == object.KindScaleSet {
		inv.scaleSets[types.NamespacedName{Namespace: m.Namespace, Name: m.Name}] = r
	}
}

// rootFor returns the root that an object belongs to, and whether that is the object itself.
func (inv *inventory) rootFor(stored *object.Stored) (r *Root, isRoot bool) {
	owner := stored.Metadata.Controller()
	if owner != nil && inv.rootOf[owner.UID] != nil {
		return inv.rootOf[owner.UID], false
	}
	scaleSet := types.NamespacedName{Namespace: stored.Metadata.Namespace, Name: stored.Metadata.Labels.ARCScaleSetName}
	if set := inv.scaleSets[scaleSet]; set != nil && stored.Kind == object.KindEphemeralRunner {
		return set, false // the EphemeralRunnerSet between them may not be readable
	}
	if owner == nil {
		return &Root{}, true
	}
	// The child of an owner that was made after its kind was listed waits for the next scan.
	kind := object.KindOf(owner.APIVersion, owner.Kind)
	return &Root{}, kind == nil || inv.groups[kind.Group] == "" || inv.Forbidden(kind.Kind)
}

// isOver reports whether an object has succeeded or is being deleted. The deletion of ARC's objects can get stuck.
func isOver(stored *object.Stored) bool {
	kind := object.KindOf(stored.APIVersion, stored.Kind)
	isARC := (kind.Group == object.ScaleSetGroup || kind.Group == object.LegacyGroup) &&
		stored.Metadata.Controller() == nil
	return stored.Finished() && !stored.Status.Holds("Failed") || !stored.Metadata.Deleted.IsZero() && !isARC
}

func hasOurAnnotation(annotations object.Annotations) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(annotations)), object.MeantForUs)
}

// dropLongValues frees scripts and other long values, which are not read again once a runner is recognised.
func dropLongValues(w *runner.Workload) {
	const maxKept = 1024
	for _, c := range w.Containers {
		for _, words := range [][]string{c.Command, c.Args} {
			for i := range words {
				words[i] = phrase.Truncate(words[i], maxKept)
			}
		}
		for i := range c.Env {
			c.Env[i].Value = phrase.Truncate(c.Env[i].Value, maxKept)
		}
	}
}

// managerOf names what would bring the object back, or undo a change to it.
func managerOf(m *object.Metadata) string {
	if len(m.Owners) > 0 { // not every operator marks itself as the controller
		owner := cmp.Or(m.Controller(), &m.Owners[0])
		return phrase.Line(owner.Kind + " " + owner.Name)
	}
	argoApplication, _, _ := strings.Cut(m.Annotations[object.ArgoTrackingAnnotation], ":")
	for _, manager := range []struct{ kind, name string }{
		{"Flux HelmRelease", m.Labels.FluxHelmRelease},
		{"Flux Kustomization", m.Labels.FluxKustomization},
		{"Argo CD Application", cmp.Or(argoApplication, m.Labels.ArgoApplication)},
		{"Helm release", m.Annotations[object.HelmReleaseAnnotation]},
	} {
		if manager.name != "" {
			return phrase.Line(manager.kind + " " + manager.name) // an annotation may hold a line break
		}
	}
	return ""
}
