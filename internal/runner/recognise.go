package runner

import (
	"cmp"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// MaxScriptBytes is the most script text that is parsed for one pod, over all
// its containers and nested scripts. A script that does not fit is not read.
const MaxScriptBytes = 64 << 10

// analysis holds what was parsed of a workload. It is dropped when Read returns.
type analysis struct {
	*Workload
	all     containers
	runners containers // those that run runner software
	budget  int        // the bytes of script that may still be parsed
}

type containers []*container

func (all containers) where(keep func(*container) bool) containers {
	return slices.DeleteFunc(slices.Clone(all), func(c *container) bool { return !keep(c) })
}

// first returns the first container that matches, or nil.
func (all containers) first(matches func(*container) bool) *container {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

// recognise finds the flavor. It parses only the containers that may be
// runners, which also keeps a sidecar's script from using up their budget.
func (a *analysis) recognise(labels object.Labels, files Files) {
	for i, placed := range a.Containers {
		c := &container{Placed: placed, declaresScope: a.DeclaresScope()}
		if files != nil {
			c.Container = withEnvFrom(*c.Container, files)
			c.open = func(file string) string { return a.mountedFile(c, files, file) }
			a.Containers[i] = c.Placed
		}
		c.imageName, c.image = identifyImage(c.Image)
		c.findFlavor(&a.budget)
		a.all = append(a.all, c)
	}
	// Beside a container that plainly is the runner, one with a command of its own only borrows the image.
	hasRunner := a.all.first((*container).isRegisteringMain) != nil
	var byCall, byImage Flavor // what a container runs says more than what its image is called
	for _, c := range a.all {
		if hasRunner && c.LongRunning() && len(c.Command) > 0 && len(c.calls) == 0 && !c.surelyRegisters() {
			c.flavor = ""
		}
		if c.flavor != "" {
			a.runners = append(a.runners, c)
			byCall, byImage = cmp.Or(byCall, c.mainCall().flavor), cmp.Or(byImage, c.flavor)
		}
	}
	a.Flavor = cmp.Or(a.arcFlavor(labels), byCall, byImage, a.triggerFlavor())
	if a.Flavor == "" && a.DeclaresScope() {
		a.Flavor = Custom
	}
}

func (c *container) findFlavor(budget *int) {
	configured := c.image.flavor
	if configured == "" && len(c.Env)+len(c.EnvFrom) > 0 && !c.isOtherSoftware() {
		configured = c.flavorByEnv()
	}
	if configured == "" && c.open == nil && !c.hasText(callHints...) {
		return
	}
	c.read(budget)
	if c.flavor = c.mainCall().flavor; c.flavor == "" && c.mayStartRunner() {
		c.flavor = configured
	}
}

func (c *container) mainCall() call { return c.firstCall(verbRegister, verbServe, verbAdopt) }

// mayStartRunner is false where a runner's image or variables only serve a side
// job: a cache server, a clean-up, an image puller, or a CI job's own pod.
func (c *container) mayStartRunner() bool {
	usesEntrypoint := len(c.Command) == 0 && (len(c.Args) == 0 || len(c.calls) == 0 && c.image.tokenEnv != "")
	lendsProgram := c.Init && c.image.flavor != "" && c.copiesRunner // for another image to start
	return !c.passes("cache-server") && (usesEntrypoint || c.runsUnknown || lendsProgram)
}

// arcFlavor knows what ARC has made by its labels or its owner. Its listener has an owner of no kind in Kinds.
func (w *Workload) arcFlavor(labels object.Labels) Flavor {
	owner := cmp.Or(w.ownerKind(), w.Type)
	switch groups := []string{w.Type.Group, owner.Group}; {
	case slices.Contains(groups, object.ScaleSetGroup), strings.EqualFold(labels.ARCScaleSet, "true"):
		return ARCScaleSet
	case slices.Contains(groups, object.LegacyGroup), strings.EqualFold(labels.ARCLegacy, "true"):
		return ARCLegacy
	}
	return ""
}
