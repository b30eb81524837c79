package runner

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// MaxScriptBytes is the most script text that is parsed for one pod, over all
// its containers and nested scripts. A script that does not fit is not read.
const MaxScriptBytes = 64 << 10

// maxCalls bounds the work on one script. Real ones call the runner a handful of times.
const maxCalls = 32

// analysis holds the parsed scripts of a workload. It is dropped when Read returns.
type analysis struct {
	*Workload
	all     []*container
	runners []*container // those that run runner software
	budget  int          // the bytes of script that may still be parsed
}

// container is a container together with what its command line runs.
type container struct {
	object.Placed
	flavor   Flavor // empty unless it runs runner software
	image    image
	declared bool // the pod has the scope annotation
	parsed   bool
	tooLong  bool // its script did not fit in MaxScriptBytes
	commands []command
	calls    []call
	opaque   []command // those that start a program whose work the pod does not show
	assigned map[string][]string

	mountedScript string // the script on a volume that it starts, if any
	hasInputToken bool   // it sets the variable that GitHub's config.sh reads
	namesForgejo  bool
}

// recognise finds the flavor. Containers that may be runners are parsed first,
// so that a sidecar's script cannot use up their budget.
func (a *analysis) recognise(labels object.Labels) {
	for _, placed := range a.Containers {
		c := &container{Placed: placed, image: knownImage(placed.Image), declared: a.DeclaresScope()}
		a.all = append(a.all, c)
		byConfiguration := cmp.Or(c.image.flavor, flavorByEnv(c.Container))
		if byConfiguration == "" && !slices.ContainsFunc(callHints, c.mentions) {
			continue
		}
		a.parse(c)
		if i := slices.IndexFunc(c.calls, func(c call) bool { return c.verb != verbOther }); i >= 0 {
			c.flavor = c.calls[i].flavor
		} else if c.mayStartRunner() {
			c.flavor = byConfiguration
		}
	}
	a.findRunners()
	a.Flavor = cmp.Or(arcFlavor(a.Type, labels), a.ownerFlavor(), a.softwareFlavor(), a.triggerFlavor())
	if a.Flavor == "" && a.DeclaresScope() {
		a.Flavor = Custom
	}
}

// findRunners leaves out a sidecar that borrows a runner's image for a command
// of its own, if another container plainly is the runner.
func (a *analysis) findRunners() {
	hasRunner := slices.ContainsFunc(a.all, func(c *container) bool { return !c.Init && c.surelyRegisters() })
	for _, c := range a.all {
		if hasRunner && c.LongRunning() && len(c.Command) > 0 && len(c.calls) == 0 && !c.surelyRegisters() {
			c.flavor = ""
		}
		if c.flavor != "" {
			a.runners = append(a.runners, c)
		}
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
func (a *analysis) softwareFlavor() Flavor {
	var byImage Flavor
	for _, c := range a.runners {
		if c.does(verbRegister, verbServe, verbAdopt) {
			return c.flavor
		}
		byImage = cmp.Or(byImage, c.flavor)
	}
	return byImage
}

// parse reads a container's command line, once.
func (a *analysis) parse(c *container) {
	if c.parsed {
		return
	}
	c.parsed = true
	scripts := scriptReader{budget: a.budget}
	c.commands = scripts.commandsOf(c.Container)
	if c.tooLong = scripts.tooLong; c.tooLong {
		c.commands = []command{{"sh"}}
	}
	a.budget = scripts.budget
	if len(c.commands) == 0 {
		return
	}
	c.hasInputToken = c.Sets(inputTokenEnv)
	c.namesForgejo = c.mentions("forgejo") || c.Sets(forgejoURLEnvs...)
	c.sortCommands()
	c.assigned = assignments(c.commands)
	c.mountedScript = c.findMountedScript()
}

func (c *container) sortCommands() {
	for i, command := range c.commands {
		found, ok := c.callIn(command)
		if !ok && i == 0 && len(c.Command) == 0 && c.image.flavor.isAct() {
			found, ok = actCall(c.image.flavor, command) // arguments to an entrypoint that is the program
		}
		switch {
		case ok && len(c.calls) < maxCalls:
			c.calls = append(c.calls, found)
		case !ok && command.isOpaque():
			c.opaque = append(c.opaque, command)
		}
	}
}

// mayStartRunner is false where a runner's image or variables only serve a side
// job: a cache server, a clean-up, an image puller, or a CI job's own pod.
func (c *container) mayStartRunner() bool {
	switch {
	case c.servesCache():
		return false
	case len(c.commands) == 0, len(c.opaque) > 0:
		return true
	}
	return len(c.calls) == 0 && len(c.Command) == 0 && c.image.tokenEnv != "" || c.lendsProgram()
}

func (c *container) servesCache() bool {
	return slices.ContainsFunc(c.calls, func(c call) bool { return c.has("cache-server") })
}

// lendsProgram reports whether an init container copies the runner out for another image to start.
func (c *container) lendsProgram() bool {
	isProgram := func(file string) bool { return c.image.flavor == GitHub || actProgram.MatchString(baseName(file)) }
	return c.Init && c.image.flavor != "" && slices.ContainsFunc(c.commands, func(c command) bool {
		return (c.program() == "cp" || c.program() == "install") && slices.ContainsFunc(c, isProgram)
	})
}

// startsEntrypoint reports whether the image's own start-up script, or one like it, may run.
func (c *container) startsEntrypoint() bool {
	return len(c.Command) == 0 || c.mentions("entrypoint") || len(c.opaque) > 0 && !c.does(verbServe)
}

// findMountedScript returns a script that the container starts from a volume, and so not from its image.
func (c *container) findMountedScript() string {
	for _, command := range c.opaque[:min(len(c.opaque), maxCalls)] {
		if i := slices.IndexFunc(command, isScriptFile); i >= 0 && path.IsAbs(command[i]) && c.MountOf(command[i]) != nil {
			return command[i]
		}
	}
	return ""
}

// whyUnread says why the container's own script was not read. It returns "" if it was, or if there is none.
func (c *container) whyUnread() string {
	switch {
	case c.tooLong:
		return clause("the script of container %s is not read, because a pod's scripts are limited to 64 KiB", c.Name)
	case c.mountedScript != "":
		return clause("the script %s is in a mounted volume, which runnergate does not read", c.mountedScript)
	}
	return ""
}

func (c *container) does(verbs ...verb) bool {
	return slices.ContainsFunc(c.calls, func(c call) bool { return slices.Contains(verbs, c.verb) })
}

// mentions reports whether the command line holds a text anywhere.
func (c *container) mentions(text string) bool {
	holds := func(word string) bool { return strings.Contains(word, text) }
	return !c.tooLong && (slices.ContainsFunc(c.Command, holds) || slices.ContainsFunc(c.Args, holds))
}
