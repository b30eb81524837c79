package runner

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// maxCalls bounds the work on one script. Real ones call the runner a handful of times.
const maxCalls = 32

// role is a container that runs runner software.
type role struct {
	object.Placed
	flavor   Flavor
	image    image
	declared bool // the pod has the scope annotation
	commands []command
	calls    []call
	opaque   []command // those that start something else, which is out of view
	assigned map[string][]string
}

func (w *Workload) recognise(labels object.Labels) {
	for _, c := range w.Containers {
		if r, ok := roleOf(c, w.DeclaresScope()); ok {
			w.roles = append(w.roles, r)
		}
	}
	w.Flavor = cmp.Or(arcFlavor(w.Type, labels), w.ownerFlavor(), w.softwareFlavor(), w.triggerFlavor())
	if w.Flavor == "" && w.DeclaresScope() {
		w.Flavor = Custom
	}
}

func arcFlavor(k *object.Kind, labels object.Labels) Flavor {
	switch {
	case k.Group == object.ScaleSetGroup, strings.EqualFold(labels.ARCScaleSet, "true"):
		return ARCScaleSet
	case k.Group == object.LegacyGroup, strings.EqualFold(labels.ARCLegacy, "true"):
		return ARCLegacy
	}
	return ""
}

// ownerFlavor knows what ARC has made, even without its labels. Its listener has an owner of no such kind.
func (w *Workload) ownerFlavor() Flavor {
	if owner := w.Metadata.Controller(); owner != nil {
		if k := object.KindOf(owner.APIVersion, owner.Kind); k != nil {
			return arcFlavor(k, object.Labels{})
		}
	}
	return ""
}

// softwareFlavor prefers what a container runs to what its image is called.
func (w *Workload) softwareFlavor() Flavor {
	var byImage Flavor
	for _, r := range w.roles {
		if r.does(verbRegister, verbServe, verbAdopt) {
			return r.flavor
		}
		byImage = cmp.Or(byImage, r.flavor)
	}
	return byImage
}

func roleOf(c object.Placed, declared bool) (role, bool) {
	r := role{Placed: c, image: knownImage(c.Image), declared: declared, commands: commandsOf(c.Container)}
	r.sortCommands()
	if i := slices.IndexFunc(r.calls, func(c call) bool { return c.verb != verbOther }); i >= 0 {
		r.flavor = r.calls[i].flavor
	} else if r.mayStartRunner() {
		r.flavor = cmp.Or(r.image.flavor, flavorByEnv(c.Container))
	}
	if r.flavor == "" {
		return role{}, false
	}
	r.assigned = assignments(r.commands)
	return r, true
}

func (r *role) sortCommands() {
	for i, c := range r.commands {
		found, ok := r.callIn(c)
		if !ok && i == 0 && len(r.Command) == 0 && r.image.flavor.isAct() {
			found, ok = actCall(r.image.flavor, c) // arguments to an entrypoint that is the program
		}
		switch {
		case ok && len(r.calls) < maxCalls:
			r.calls = append(r.calls, found)
		case !ok && c.isOpaque():
			r.opaque = append(r.opaque, c)
		}
	}
}

// mayStartRunner is false where a runner's image or variables only serve a side
// job: a cache server, a clean-up, an image puller, or a CI job's own pod.
func (r *role) mayStartRunner() bool {
	switch {
	case slices.ContainsFunc(r.calls, func(c call) bool { return c.has("cache-server") }):
		return false
	case len(r.commands) == 0, len(r.opaque) > 0:
		return true
	}
	return len(r.calls) == 0 && len(r.Command) == 0 && r.image.tokenEnv != "" || r.lendsProgram()
}

// lendsProgram reports whether an init container copies the runner out for another image to start.
func (r *role) lendsProgram() bool {
	isProgram := func(file string) bool { return r.image.flavor == GitHub || actProgram.MatchString(baseName(file)) }
	return r.Init && r.image.flavor != "" && slices.ContainsFunc(r.commands, func(c command) bool {
		return (c.program() == "cp" || c.program() == "install") && slices.ContainsFunc(c, isProgram)
	})
}

// startsEntrypoint reports whether the image's own start-up script, or one like it, may run.
func (r *role) startsEntrypoint() bool {
	return len(r.Command) == 0 || mentions(r.Container, "entrypoint") || len(r.opaque) > 0 && !r.does(verbServe)
}

// startsMountedScript reports whether what it starts comes from a volume, and so not from the image.
func (r *role) startsMountedScript() bool {
	return slices.ContainsFunc(r.opaque[:min(len(r.opaque), maxCalls)], func(c command) bool {
		return slices.ContainsFunc(c[:min(len(c), maxWrapperWords)], func(word string) bool {
			return isScriptFile(word) && path.IsAbs(word) && r.MountOf(word) != nil
		})
	})
}

func (r *role) does(verbs ...verb) bool {
	return slices.ContainsFunc(r.calls, func(c call) bool { return slices.Contains(verbs, c.verb) })
}

// mentions reports whether the command line holds a text anywhere.
func mentions(c *object.Container, text string) bool {
	holds := func(word string) bool { return strings.Contains(word, text) }
	return slices.ContainsFunc(c.Command, holds) || slices.ContainsFunc(c.Args, holds)
}
