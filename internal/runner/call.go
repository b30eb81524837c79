package runner

import (
	"regexp"
	"strings"

	"runnergate.io/runnergate/internal/shell"
)

// maxWrapperWords bounds how far into a command the runner's program may stand.
const maxWrapperWords = 24

// verb is what one call of runner software does.
type verb uint8

const (
	verbOther    verb = iota + 1 // a side job: cache-server, generate-config, exec
	verbRegister                 // trades a registration token for an identity
	verbServe                    // takes jobs
	verbAdopt                    // writes down an identity that was made on the forge
)

// call is one run of runner software. The zero call, which has no verb, stands for none.
type call struct {
	shell.Words
	flavor    Flavor
	verb      verb
	directory string // where it runs; empty for the image's own
	direct    bool   // no unknown wrapper comes before it
}

// callHints has a part of every call that findCall can find on an unknown image.
var callHints = []string{"unner", "config.sh", "config.cmd", "runsvc.sh", "--jitconfig", "register"}

// findCall finds runner software in a command, whatever wrappers come before it.
func (c *container) findCall(command shell.Command) call {
	if command.IsUtility() {
		return call{}
	}
	for i, word := range command.Words[:min(len(command.Words), maxWrapperWords)] {
		if found := c.callOf(word, command.Words[i+1:]); found.verb != 0 && !strings.ContainsAny(word, " \t\n") {
			found.direct = command.Program == shell.BaseName(word) && (len(c.Command) > 0 || c.image.noEntrypoint)
			return found
		}
	}
	if isFirst := c.previous == nil; isFirst && len(c.Command) == 0 && c.image.flavor.isAct() {
		return actCall(c.image.flavor, command.Words) // arguments to an entrypoint that is the program
	}
	return call{}
}

// actProgram also matches the names of downloads, such as act_runner-0.2.13-linux-amd64 and act_runner-$VERSION.
var actProgram = regexp.MustCompile(`^(forgejo|gitea|act)[-_]runner(\.exe|[-_](v?[\d[:cntrl:]]|linux|nightly).*)?$`)

func (c *container) callOf(program string, args shell.Words) call {
	flavor := Gitea
	if c.image.flavor.isAct() { // the image settles a name that both runners have had
		flavor = c.image.flavor
	}
	switch name := shell.BaseName(program); {
	case name == "config.sh" || name == "config.cmd":
		// The Azure Pipelines agent has a config.sh too.
		if !args.Has("--auth", "--pool", "--agent") &&
			(c.image.flavor == GitHub || c.hasInputToken || args.Has("--token", "--pat") && args.Has("--url", "--unattended")) {
			return githubCall(args, verbRegister)
		}
	case name == "run.sh" || name == "run.cmd":
		if c.image.flavor == GitHub || args.Has("--jitconfig") ||
			strings.HasSuffix(program, "actions-runner/run.sh") || program == "/home/runner/run.sh" {
			return call{Words: args, flavor: GitHub, verb: verbServe}
		}
	case name == "Runner.Listener" || name == "runsvc.sh":
		return githubCall(args, verbServe)
	case name == "runner" && c.image.flavor.isAct(), strings.Contains(name, "runner") && actProgram.MatchString(name):
		if strings.HasPrefix(name, "forgejo") {
			flavor = Forgejo
		}
		return actCall(flavor, args)
	default:
		return c.renamedCall(actCall(flavor, args))
	}
	return call{}
}

// renamedCall accepts a program of any name if no other software takes its arguments.
func (c *container) renamedCall(found call) call {
	if found.verb == verbAdopt || c.namesForgejo {
		found.flavor = Forgejo
	}
	if found.verb == verbAdopt || found.verb == verbRegister &&
		found.Has("--instance") && found.Has("--token") && (c.declaresScope || found.Has("--no-interactive")) {
		return found
	}
	return call{}
}

func githubCall(args shell.Words, usual verb) call {
	switch {
	case args.Has("remove", "--version", "--help", "--check"):
		return call{Words: args, flavor: GitHub, verb: verbOther}
	case args.Has("configure"):
		return call{Words: args, flavor: GitHub, verb: verbRegister}
	}
	return call{Words: args, flavor: GitHub, verb: usual}
}

var actVerbs = map[string]verb{
	"register": verbRegister, "daemon": verbServe, "one-job": verbServe, "create-runner-file": verbAdopt,
	"cache-server": verbOther, "generate-config": verbOther, "exec": verbOther, "validate": verbOther,
	"--version": verbOther, "-v": verbOther, "--help": verbOther,
}

// actCall reads the arguments of Gitea's or Forgejo's runner, which share an ancestor.
// Only flags, their values and variables may come before the verb.
func actCall(flavor Flavor, args shell.Words) call {
	for i, word := range args[:min(len(args), maxWrapperWords)] {
		if verb, ok := actVerbs[word]; ok {
			return call{Words: args, flavor: flavor, verb: verb}
		}
		if !shell.IsFlag(word) && (i == 0 || !shell.IsFlag(args[i-1])) && shell.IsLiteral(word) {
			break
		}
	}
	return call{}
}
