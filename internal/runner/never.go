package runner

import (
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/shell"
)

// NeverRegisters returns a field and a clause if it is certain that nothing in
// the pod registers the runner or supplies an identity. Otherwise both are empty.
func (w *Workload) NeverRegisters() (field, reason string) { return w.neverField, w.neverReason }

func (a *analysis) findNeverRegisters() {
	if a.Flavor.IsARC() || len(a.runners) == 0 || len(a.runners) > maxCommands {
		return
	}
	if a.runners.first(func(c *container) bool { return !c.startsNothing() && !a.onlyServes(c) }) != nil {
		return
	}
	c := a.runners[len(a.runners)-1]
	if !c.LongRunning() {
		return // the image of another container may be the runner
	}
	a.neverField = a.commandField(c.Placed)
	a.neverReason = clause("container %s starts the runner unregistered, and no volume keeps an identity", c.Name)
	if c.startsNothing() {
		a.neverReason = clause("container %s has no command, and its image does not start the runner by itself", c.Name)
	}
}

func (c *container) startsNothing() bool {
	return c.image.noEntrypoint && !c.hasOwnCommand() && c.Lifecycle.PostStart == nil
}

// onlyServes reports whether a published image starts the runner with nothing that could give it an identity.
func (a *analysis) onlyServes(c *container) bool {
	isPlain := c.image.noEntrypoint || c.image.official && c.image.flavor == Gitea && len(c.Command) > 0
	if !isPlain || c.flavor != c.image.flavor || c.runsUnknown || c.changesFiles || c.Lifecycle.PostStart != nil {
		return false
	}
	mayPassMore := func(found call) bool {
		return found.verb != verbServe || slices.ContainsFunc(found.Words, func(w string) bool { return !shell.IsLiteral(w) })
	}
	if len(c.calls) == 0 || slices.ContainsFunc(c.calls, mayPassMore) ||
		c.passes("--config", "-c", "--url", "--uuid", "--token-url", "--jitconfig") {
		return false
	}
	// Forgejo's runner reads no identity from its environment, but the others can.
	mayRead := len(c.EnvFrom) > 0 || c.hasEnvLike(jitConfigEnv, "RUNNER_FILE") || c.Mentions(jitConfigEnv, "RUNNER_FILE")
	return (c.flavor == Forgejo || !mayRead) && !a.mayFindState(c)
}

// mayFindState reports whether a volume could hold a .runner file when the container starts.
func (a *analysis) mayFindState(c *container) bool {
	file := a.StateFile(c.Container)
	if c.flavor == GitHub {
		file = "/home/runner/.runner"
	}
	if file == "" || slices.ContainsFunc(c.Mounts, func(m object.Mount) bool { return isState(m.MountPath) }) {
		return true
	}
	volume := c.volumeOf(file)
	if volume == "" {
		return false
	}
	mayWrite := func(other *container) bool {
		isIdle := other.isHelper() && !other.changesFiles && !other.runsUnknown
		return other != c && other.Uses(volume) && !isIdle
	}
	return !a.IsScratch(volume) || a.all.first(mayWrite) != nil
}

// filePreservingTools are the utilities that neither create a file nor change the working directory.
var filePreservingTools = strings.Fields(`: [ test true false set exit trap wait sleep echo printf nc nslookup
	ls id date hostname mkdir chmod chown docker dockerd dockerd-entrypoint.sh`)

func changesFiles(c shell.Command) bool {
	return c.IsUtility() && !slices.Contains(filePreservingTools, c.Program) || c.Output != "" && c.Output != "/dev/null"
}
