package runner

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/shell"
)

// Defect is a certain reason why a runner takes no jobs. Reason is a clause and Advice a sentence, both safe to print.
type Defect struct{ Field, Reason, Advice string }

// NeverRegisters returns what is certain to keep the runner from registering or starting, or the zero Defect.
func (w *Workload) NeverRegisters() Defect { return w.never }

func (a *analysis) findDefect() Defect {
	switch {
	case a.Kind == object.KindScaleSet:
		return a.missingARCCommand()
	case a.Flavor.IsARC() || len(a.runners) > maxCommands:
		return Defect{}
	}
	return cmp.Or(a.unexpandedVariable(), a.missingIdentity(), a.missingStart())
}

func (a *analysis) missingARCCommand() Defect {
	c := a.all.first(func(c *container) bool { return c.Name == "runner" && c.startsNothing() })
	if c == nil {
		return Defect{}
	}
	return Defect{a.commandField(c.Placed), clause(noCommand, c.Name), "Set its command to [/home/runner/run.sh]."}
}

const noCommand = "container %s has no command, and its image does not start the runner by itself"

// missingIdentity judges the long-running containers. An init container counts only by the volumes that it can fill.
func (a *analysis) missingIdentity() Defect {
	mayWork := func(c *container) bool { return c.LongRunning() && !c.startsNothing() && !a.onlyServes(c) }
	if len(a.runners) == 0 || a.runners.first(mayWork) != nil {
		return Defect{}
	}
	c := a.runners[len(a.runners)-1]
	if !c.LongRunning() {
		return Defect{} // the image of another container may be the runner
	}
	found := Defect{
		a.commandField(c.Placed),
		clause("container %s starts the runner unregistered, and no volume keeps an identity", c.Name),
		"Register before the runner starts (register, or config.sh for GitHub), or mount an identity that exists.",
	}
	maker := a.runners.first(func(c *container) bool { return c.does(verbRegister) || c.does(verbAdopt) })
	switch {
	case c.startsNothing():
		if found.Reason = clause(noCommand, c.Name); maker != nil {
			found.Advice = startAdvice
		}
	case maker != nil:
		found.Reason = clause("container %s makes the runner's identity, but shares no volume with the working "+
			"directory of container %s", maker.Name, c.Name)
		found.Advice = "Mount one volume at the working directory of both containers, or register in the main container."
	}
	return found
}

const startAdvice = "Start the runner once it has registered (daemon, or run.sh for GitHub)."

// missingStart finds a lasting pod whose one main container registers and starts nothing. A Job may do so on purpose.
func (a *analysis) missingStart() Defect {
	c := a.runners.first(func(c *container) bool {
		return !c.Init && !c.runsUnknown && !c.does(verbServe) && c.firstCall(verbRegister, verbAdopt).direct
	})
	if c == nil || cmp.Or(a.Pod.RestartPolicy, "Always") != "Always" || c.Lifecycle.PostStart != nil ||
		c.Mentions("daemon", "one-job", "run.sh", "kubectl") ||
		a.all.first(func(other *container) bool { return other != c && other.LongRunning() && !other.isHelper() }) != nil {
		return Defect{}
	}
	return Defect{
		a.commandField(c.Placed), clause("container %s registers the runner, but nothing in the pod starts it", c.Name),
		startAdvice,
	}
}

// dollarName matches $NAME and ${NAME}. They are left in a word only if no shell expands them.
var dollarName = regexp.MustCompile(`\$\{?([A-Za-z_]\w*)\}?`)

// unexpandedVariable finds a shell's variable in a command that no shell runs.
func (a *analysis) unexpandedVariable() Defect {
	for _, c := range a.runners {
		found := c.firstCall(verbRegister, verbAdopt)
		for i, word := range found.Words {
			if !strings.Contains(word, "$") || !found.direct || c.Invalid ||
				!found.Words[max(i-1, 0):i+1].Has("--token", "--secret", "--instance", "--url") {
				continue
			}
			// Flux may fill in a ${NAME} that env does not set.
			if m := dollarName.FindStringSubmatch(word); m != nil && c.Sets(m[1]) {
				return Defect{
					a.commandField(c.Placed),
					clause("container %s registers with the text %s, as no shell expands it", c.Name, m[0]),
					clause("Write %s, which Kubernetes expands.", "$("+m[1]+")"),
				}
			}
		}
	}
	return Defect{}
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
		return found.verb != verbServe || slices.ContainsFunc(found.Words, isVariable)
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
		// Its state lies beside its program, which an init container may copy to any volume.
		others := a.runners.where(func(other *container) bool { return other != c })
		if len(containers{c}.writingTo(others)) > 0 {
			return true
		}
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
