// Package runner says whether a Kubernetes object is a CI runner, and if so its
// flavor, its scope and the variable that takes its token.
package runner

import (
	"cmp"
	"path"
	"slices"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
)

// Flavor is the runner software, or the controller that manages it.
type Flavor string

// The flavours.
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

	// A workload may be kept for long, so it holds answers and never a parsed script.
	runnerContainers []object.Placed
	foreign          []string
	docker           object.Placed
	literalToken     string
	oneShotInit      string
}

// Location is a forge's address and the field that gives it.
type Location struct {
	Address scope.Address
	Field   string
}

// Read examines an object. It returns nil for kinds that no rule judges.
func Read(o *object.Object) *Workload {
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
	a.recognise(metadata.Labels)
	if w.IsRunner() {
		a.examineRunner()
	}
	return w
}

func (a *analysis) examineRunner() {
	for _, c := range a.all {
		a.parse(c)
	}
	a.Registration = a.findRegistration()
	for _, c := range a.all {
		if c.flavor != "" || c.Placed == a.Registration.Slot.Placed || a.Flavor.IsARC() && c.Name == "runner" {
			a.runnerContainers = append(a.runnerContainers, c.Placed)
		}
	}
	a.findScope()
	a.sortContainers()
	a.literalToken, a.oneShotInit = a.findLiteralToken(), a.findOneShotInit()
}

// IsRunner reports whether the object runs CI jobs for a supported forge.
func (w *Workload) IsRunner() bool { return w.Flavor != "" }

// DeclaresScope reports whether the pod template has the scope annotation.
func (w *Workload) DeclaresScope() bool {
	_, declared := w.Annotations[object.ScopeAnnotation]
	return declared
}

// IsChild reports whether a controller made the object from one that was judged
// already. Any controller's pod counts: nobody would see it refused.
func (w *Workload) IsChild() bool {
	if w.Type == nil {
		return false
	}
	owner := w.Metadata.Controller()
	if w.Kind == object.KindPod {
		return owner != nil || w.Flavor.IsARC()
	}
	return w.Type.Inner || owner != nil && object.KindOf(owner.APIVersion, owner.Kind) != nil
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

// StateFile returns where a Gitea or Forgejo runner's container keeps .runner,
// or "" if that cannot be told.
func (w *Workload) StateFile(c *object.Container) string {
	if file, ok := w.Annotations.Get(object.StateFileAnnotation); ok {
		return path.Clean(file)
	}
	dir := cmp.Or(c.WorkingDir, "/data")
	for _, name := range []string{"GITEA_RUNNER_REGISTRATION_FILE", "RUNNER_STATE_FILE"} {
		if !c.Sets(name) {
			continue
		}
		file, known := envValue(c, name)
		if !known {
			return ""
		}
		if path.IsAbs(file) {
			return path.Clean(file)
		}
		return path.Join(dir, file)
	}
	return path.Join(dir, ".runner")
}
