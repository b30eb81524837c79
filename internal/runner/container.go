package runner

import (
	"cmp"
	"path"
	"slices"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/shell"
)

const (
	maxCommands = 32 // in each list of a script's commands that is kept; real scripts need a handful
	maxSources  = 4  // the last words of a command that are taken for the files that it reads
)

// container is a container together with what its command line runs.
type container struct {
	object.Placed
	*shell.Script // nil until it is read
	commands

	flavor    Flavor // empty unless it runs runner software
	image     image
	imageName string
	open      func(file string) string // nil unless the ConfigMaps are at hand

	// These are looked up once, because every command may need them.
	declaresScope, hasInputToken, namesForgejo bool
}

// commands is what matters of a container's commands.
type commands struct {
	calls         []call
	stateSources  []shell.Words // for each that writes a .runner file, the words that say what it reads
	gatheredToken string        // what follows --token among flags that the script gathers first
	scriptFiles   []string      // the script files that it starts
	directory     string        // the last that it changes to
	runsUnknown   bool          // it starts a program whose work the pod does not show

	runsDocker, runsBuildKit, copiesRunner, changesFiles bool
	previous                                             shell.Words
}

// read parses the container's command line, once, with what is left of the pod's budget.
func (c *container) read(budget *int) {
	if c.Script != nil {
		return
	}
	c.Script = shell.New(c.Container)
	c.Open = c.open
	c.hasInputToken = c.Sets(inputTokenEnv)
	c.namesForgejo = c.hasText("forgejo") || c.Sets(forgejoURLEnvs...)
	if c.Read(budget, c.visit); c.TooLarge {
		c.commands = commands{runsUnknown: true}
	}
}

func (c *container) visit(command shell.Command) {
	switch found, program := c.findCall(command), command.Program; {
	case found.verb != 0:
		found.directory = cmp.Or(c.directory, c.WorkingDir)
		c.calls = appendBounded(c.calls, found)
	case program == "dockerd", program == "dockerd-entrypoint.sh", program == "podman" && command.Has("service"):
		c.runsDocker = true
	case command.Has("buildkitd"), program == "buildkitd":
		c.runsBuildKit = true
	case program == "set" && c.gatheredToken == "":
		c.gatheredToken = command.Flag("--token")
	case program == "cd":
		c.directory = changeDirectory(cmp.Or(c.directory, c.WorkingDir), command.Words[len(command.Words)-1])
	case program == "cp", program == "install":
		c.copiesRunner = c.copiesRunner || c.image.flavor == GitHub || slices.ContainsFunc(command.Words, isActProgram)
	case program != "" && !command.IsUtility():
		c.runsUnknown = true
		c.scriptFiles = appendBounded(c.scriptFiles, command.ScriptFiles()...)
	}
	if sources, writes := stateSources(command, c.previous); writes {
		c.stateSources = appendBounded(c.stateSources, sources[max(len(sources)-maxSources, 0):])
	}
	c.changesFiles = c.changesFiles || changesFiles(command)
	c.previous = command.Words
}

func appendBounded[T any](list []T, items ...T) []T {
	return append(list, items...)[:min(len(list)+len(items), maxCommands)]
}

func isActProgram(file string) bool { return actProgram.MatchString(shell.BaseName(file)) }

// hasText reports whether the unparsed command line holds any of the texts.
func (c *container) hasText(texts ...string) bool {
	holds := func(word string) bool { return containsAny(word, texts...) }
	return slices.ContainsFunc(c.Command, holds) || slices.ContainsFunc(c.Args, holds)
}

// volumeOf returns the name of the volume that holds a file, or "".
func (c *container) volumeOf(file string) string {
	if mount := c.MountOf(file); mount != nil && path.IsAbs(file) {
		return mount.Name
	}
	return ""
}

// firstCall returns the first call with one of the verbs, or the zero call.
func (c *container) firstCall(verbs ...verb) call {
	for _, found := range c.calls {
		if slices.Contains(verbs, found.verb) {
			return found
		}
	}
	return call{}
}

func (c *container) does(verb verb) bool { return c.firstCall(verb).verb != 0 }

// passes reports whether any call has one of the flags or words.
func (c *container) passes(words ...string) bool {
	return slices.ContainsFunc(c.calls, func(found call) bool { return found.Has(words...) })
}

// whyUnread says why the container's own script was not read. It returns "" if it was, or if there is none.
func (c *container) whyUnread() string {
	if c.TooLarge {
		return clause("the script of container %s is nested too deeply, or the pod's scripts exceed 64 KiB", c.Name)
	}
	if i := slices.IndexFunc(c.scriptFiles, func(file string) bool { return c.volumeOf(file) != "" }); i >= 0 {
		return clause("the script %s is in a mounted volume, which runnergate does not read", c.scriptFiles[i])
	}
	return ""
}
