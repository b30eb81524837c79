package scan

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
)

// root is an object that someone applied, with what its controllers made of it.
type root struct {
	workload *runner.Workload // nil if there is nothing to judge
	live     rule.Live
}

// inventory folds each object into its root as the pages go by, so that a scan never holds all the pods.
type inventory struct {
	count     int
	roots     []*root
	rootOf    map[types.UID]*root
	finished  map[types.UID]bool
	scaleSets map[types.NamespacedName]*root
}

func newInventory() inventory {
	return inventory{
		rootOf:    map[types.UID]*root{},
		finished:  map[types.UID]bool{},
		scaleSets: map[types.NamespacedName]*root{},
	}
}

func (p *pass) listWorkloads(ctx context.Context) error {
	seen := len(p.selection.lists()) == 0
	for i := range runner.Kinds {
		kind := &runner.Kinds[i]
		if p.groups[kind.Group] == "" {
			continue
		}
		p.step("listing %s", kind.Resource)
		for _, namespace := range p.selection.lists() {
			err := p.API.Each(ctx, kind, namespace, p.add)
			seen = seen || err == nil
			if err := p.listed(kind.Kind, kind.GroupVersionResource().GroupResource().String(), err); err != nil {
				return err
			}
		}
	}
	if !seen {
		return errors.New("you may not list any kind of workload there: choose a namespace with -n, or use a kubeconfig with more rights")
	}
	return nil
}

func (p *pass) add(object *runner.Stored) {
	if p.inventory.count++; p.inventory.count%100 == 0 {
		p.step("listing %s (%d objects so far)", runner.KindOf(object.APIVersion, object.Kind).Resource, p.inventory.count)
	}
	if !p.selection.has(object.Metadata.Namespace) {
		return
	}
	w := runner.Read(&object.Object)
	r, isRoot := p.rootFor(w)
	p.inventory.rootOf[w.Metadata.UID] = r
	if p.inventory.isOver(object) {
		p.inventory.finished[w.Metadata.UID] = true
		return
	}
	if isRoot && (w.IsRunner() || addressesUs(w.Annotations) || addressesUs(w.Metadata.Annotations)) {
		r.workload, r.live = w, rule.Live{Status: &object.Status, Manager: managerOf(&w.Metadata)}
		p.inventory.roots = append(p.inventory.roots, r)
	}
	switch {
	case r.workload == nil || !r.workload.IsRunner():
	case w.Kind == runner.KindScaleSet:
		p.inventory.scaleSets[types.NamespacedName{Namespace: w.Metadata.Namespace, Name: w.Metadata.Name}] = r
	case w.Kind == runner.KindEphemeralRunner:
		r.live.EphemeralRunners = append(r.live.EphemeralRunners, object)
	case w.Kind == runner.KindPod:
		r.live.Pods = append(r.live.Pods, podOf(w, &object.Status))
	}
}

// rootFor returns the root that an object belongs to, and whether that is the object itself.
func (p *pass) rootFor(w *runner.Workload) (r *root, isRoot bool) {
	owner := w.Metadata.Controller()
	if owner != nil && p.inventory.rootOf[owner.UID] != nil {
		return p.inventory.rootOf[owner.UID], false
	}
	scaleSet := types.NamespacedName{Namespace: w.Metadata.Namespace, Name: w.Metadata.Labels.ARCScaleSetName}
	if set := p.inventory.scaleSets[scaleSet]; set != nil && w.Kind == runner.KindEphemeralRunner {
		return set, false // ARC's label spans the EphemeralRunnerSet in between, which may be out of sight
	}
	// A child of an owner that came after its kind was listed waits for the next scan.
	return &root{}, owner == nil || !p.wasListed(runner.KindOf(owner.APIVersion, owner.Kind))
}

func (p *pass) wasListed(kind *runner.Kind) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return kind != nil && p.groups[kind.Group] != "" && !p.unseenKinds[kind.Kind]
}

func addressesUs(annotations runner.Annotations) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(annotations)), runner.MeantForUs)
}

// isOver reports whether an object is only a trace: finished, evicted or being deleted.
func (inv *inventory) isOver(object *runner.Stored) bool {
	owner := object.Metadata.Controller()
	evicted := object.Kind == runner.KindPod && object.Status.Phase == "Failed" && object.Status.Reason != ""
	return object.Finished() || evicted || !object.Metadata.Deleted.IsZero() || owner != nil && inv.finished[owner.UID]
}

func (p *pass) workloadSubjects() []*rule.Subject {
	subjects := make([]*rule.Subject, len(p.inventory.roots))
	for i, r := range p.inventory.roots {
		r.live.Pods = currentPods(r.live.Pods)
		subjects[i] = p.subject(r.workload, &r.live)
	}
	return subjects
}

func (p *pass) subject(w *runner.Workload, live *rule.Live) *rule.Subject {
	s := p.Policy.Subject(w)
	s.Live, s.Exists = live, true
	s.Absent &^= rule.Cluster | rule.Pods | rule.Logs | rule.Keys
	if p.unseenKinds[runner.KindPod] || w.Kind == runner.KindScaleSet && p.unseenKinds[runner.KindEphemeralRunner] {
		s.Unknown |= rule.Pods
	}
	return s
}

// managerOf names what would bring the object back, or undo a change to it.
func managerOf(m *runner.Metadata) string {
	if len(m.Owners) > 0 { // not every operator marks itself as the controller
		owner := cmp.Or(m.Controller(), &m.Owners[0])
		return report.Line(owner.Kind + " " + owner.Name)
	}
	argoApplication, _, _ := strings.Cut(m.Annotations[runner.ArgoTrackingAnnotation], ":")
	for _, manager := range []struct{ kind, name string }{
		{"Flux HelmRelease", m.Labels.FluxHelmRelease},
		{"Flux Kustomization", m.Labels.FluxKustomization},
		{"Argo CD Application", cmp.Or(argoApplication, m.Labels.ArgoApplication)},
		{"Helm release", m.Annotations[runner.HelmReleaseAnnotation]},
	} {
		if manager.name != "" {
			return report.Line(manager.kind + " " + manager.name) // an annotation may hold a line break
		}
	}
	return ""
}
