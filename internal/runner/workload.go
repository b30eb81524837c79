// Package runner says whether a Kubernetes object is a CI runner, and if so its
// flavor, its scope and the variable that takes its token.
package runner

import (
	"slices"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
)

// Flavor is the runner software, or the controller that manages it.
type Flavor string

// The flavors.
const (
	Gitea       Flavor = "gitea"
	Forgejo     Flavor = "forgejo"
	GitHub      Flavor = "github"
	ARCLegacy   Flavor = "arc-legacy"
	ARCScaleSet Flavor = "arc-scale-set"
	Custom      Flavor = "custom" // known only by its scope annotation
)

// IsARC reports whether ARC manages the runner, and so supplies its identity.
func (f Flavor) IsARC() bool { return f == ARCLegacy || f == ARCScaleSet }

// ForGitHub reports whether the runner can only register with GitHub.
func (f Flavor) ForGitHub() bool { return f == GitHub || f.IsARC() }

// isAct reports whether the runner is one of the two that descend from act_runner.
func (f Flavor) isAct() bool { return f == Gitea || f == Forgejo }

// Workload is an object as the rules see it.
type Workload struct {
	*object.Object
	Type *object.Kind // nil for a claim

	Pod         *object.Spec
	Annotations object.Annotations // of the pod template
	Containers  []object.Placed

	Flavor       Flavor // empty unless the object is a runner
	Registration Registration
	Forge        Location // where the runner connects to, if the manifest shows it
	Written      WrittenScope
	// Name is what the runner registers as, if the manifest spells that out. Otherwise it may be the pod's name.
	Name          string
	NameIsCertain bool
	// StateUncertain is set if something that was not read may keep .runner elsewhere than StateFile says.
	StateUncertain bool

	// A workload may be kept for long, so it holds answers and never a parsed script.
	runnerContainers []object.Placed
	stateFiles       map[*object.Container]string
	foreign          []string
	docker           object.Placed
	literalToken     string
	registers        bool
	oneShotInit      string
	never            Defect
}

// Location is a forge's address and the field that gives it.
type Location struct {
	Address scope.Address
	Field   string
}

// Read examines an object. It returns nil for kinds that no rule judges.
func Read(o *object.Object) *Workload { return read(o, nil) }

func read(o *object.Object, files Files) *Workload {
	if o.IsClaim() {
		return &Workload{Object: o, Pod: &object.Spec{}}
	}
	k := object.KindOf(o.APIVersion, o.Kind)
	if k == nil {
		return nil
	}
	metadata, pod := o.PodTemplate(k)
	w := &Workload{Object: o, Type: k, Pod: pod, Annotations: metadata.Annotations, Containers: pod.AllContainers()}
	a := analysis{Workload: w, budget: MaxScriptBytes}
	a.recognise(metadata.Labels, files)
	if !w.IsRunner() {
		for _, c := range w.Containers {
			w.foreign = append(w.foreign, c.Name)
		}
		return w
	}
	for _, c := range a.all {
		c.read(&a.budget)
	}
	a.findState()
	w.Registration = a.findRegistration()
	a.classifyContainers()
	a.findScope()
	a.findMistakes()
	a.findName()
	w.never = a.findDefect()
	return w
}

// IsRunner reports whether the object runs CI jobs for a supported forge.
func (w *Workload) IsRunner() bool { return w.Flavor != "" }

// DeclaresScope reports whether the pod template has the scope annotation.
func (w *Workload) DeclaresScope() bool {
	_, declared := w.Annotations[object.ScopeAnnotation]
	return declared
}

// ForgeName reads the forge annotation. ARC's kinds may have it on the object, as their scope is there too.
func (w *Workload) ForgeName() string {
	name, _ := w.Annotations.Get(object.ForgeAnnotation)
	if name == "" && w.Flavor.IsARC() {
		name, _ = w.Metadata.Annotations.Get(object.ForgeAnnotation)
	}
	return name
}

// IsChild reports whether a controller made the object from one that was judged
// already. Any controller's pod counts: nobody would see it refused.
func (w *Workload) IsChild() bool {
	if w.Kind == object.KindPod {
		return w.Metadata.Controller() != nil || w.Flavor.IsARC()
	}
	return w.Type != nil && (w.Type.Inner || w.ownerKind() != nil)
}

// ownerKind returns the kind of the object's controller, if it is one of object.Kinds.
func (w *Workload) ownerKind() *object.Kind {
	if owner := w.Metadata.Controller(); owner != nil {
		return object.KindOf(owner.APIVersion, owner.Kind)
	}
	return nil
}

// PodField returns the path of a field below the pod's spec.
func (w *Workload) PodField(field string) string { return w.Type.TemplatePath + "spec." + field }

// AnnotationsField returns the path of the pod template's annotations.
func (w *Workload) AnnotationsField() string { return w.Type.TemplatePath + "metadata.annotations" }

// AnnotationField returns the path of one of the pod template's annotations.
func (w *Workload) AnnotationField(key string) string { return w.AnnotationsField() + "[" + key + "]" }

// HasTemplate reports whether the pods' annotations are apart from the object's own.
func (w *Workload) HasTemplate() bool { return w.Type != nil && w.Type.TemplatePath != "" }

// Uses reports whether any container uses a volume.
func (w *Workload) Uses(volume string) bool {
	return slices.ContainsFunc(w.Containers, func(c object.Placed) bool { return c.Uses(volume) })
}

// IsScratch reports whether each new pod gets a volume empty.
func (w *Workload) IsScratch(volume string) bool {
	return slices.ContainsFunc(w.Pod.Volumes, func(v object.Volume) bool {
		return v.Name == volume && (v.EmptyDir != nil || v.Ephemeral != nil)
	})
}

// RunnerContainers returns the containers that run runner software or register it.
func (w *Workload) RunnerContainers() []object.Placed { return slices.Clone(w.runnerContainers) }
