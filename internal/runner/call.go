package runner

import (
	"regexp"
	"strings"
)

// maxWrapperWords bounds how far into a command the runner's program may stand.
const maxWrapperWords = 24

// verb is what one call of runner software does.
type verb uint8

const (
	verbOther    verb = iota // a side job: cache-server, generate-config, exec
	verbRegister             // trades a registration token for an identity
	verbServe                // takes jobs
	verbAdopt                // writes down an identity that was made on the forge
)

// call is one run of runner software.
type call struct {
	command
	flavor Flavor
	verb   verb
}

// callHints has a part of every call that callIn can find on an unknown image.
var callHints = []string{"unner", "config.sh", "config.cmd", "runsvc.sh", "--jitconfig", "register"}

// callIn finds runner software in a command, whatever wrappers come before it.
func (r *container) callIn(c command) (call, bool) {
	if c.isUtility() {
		return call{}, false
	}
	for i, word := range c[:min(len(c), maxWrapperWords)] {
		if hasBlank(word) {
			continue
		}
		if found, ok := r.callOf(word, c[i+1:]); ok {
			return found, true
		}
	}
	return call{}, false
}

// actProgram also matches the names of downloads, such as act_runner-0.2.13-linux-amd64.
var actProgram = regexp.MustCompile(`^(forgejo|gitea|act)[-_]runner(?:\.exe|[-_](?:v?[\d$]|linux|nightly).*)?$`)

func (r *container) callOf(program string, args command) (call, bool) {
	name := baseName(program)
	switch name {
	case "config.sh", "config.cmd":
		return r.configCall(args)
	case "run.sh", "run.cmd":
		isGitHub := r.image.flavor == GitHub || args.has("--jitconfig") ||
			strings.HasSuffix(program, "actions-runner/run.sh") || program == "/home/runner/run.sh"
		return call{args, GitHub, verbServe}, isGitHub
	case "runsvc.sh":
		return call{args, GitHub, verbServe}, true
	case "Runner.Listener":
		return listenerCall(args), true
	case "runner":
		if r.image.flavor.isAct() {
			return actCall(r.image.flavor, args)
		}
	}
	if strings.Contains(name, "runner") && actProgram.MatchString(name) {
		if strings.HasPrefix(name, "forgejo") {
			return actCall(Forgejo, args)
		}
		return actCall(r.actFlavor(), args)
	}
	return r.renamedCall(args)
}

// renamedCall knows a renamed program by arguments that no other takes.
func (r *container) renamedCall(args command) (call, bool) {
	found, ok := actCall("", args)
	registers := found.verb == verbRegister && args.has("--instance") && args.has("--token") && (r.declared || args.has("--no-interactive"))
	if !ok || !registers && found.verb != verbAdopt {
		return call{}, false
	}
	if found.flavor = r.actFlavor(); found.verb == verbAdopt || r.namesForgejo {
		found.flavor = Forgejo
	}
	return found, true
}

// actFlavor lets the image settle a name that both runners have gone by.
func (r *container) actFlavor() Flavor {
	if r.image.flavor.isAct() {
		return r.image.flavor
	}
	return Gitea
}

var actVerbs = map[string]verb{
	"register": verbRegister, "daemon": verbServe, "one-job": verbServe, "create-runner-file": verbAdopt,
	"cache-server": verbOther, "generate-config": verbOther, "exec": verbOther, "validate": verbOther,
	"--version": verbOther, "-v": verbOther, "--help": verbOther,
}

// actCall reads the arguments of Gitea's or Forgejo's runner, which share an ancestor.
// Only flags, their values and variables may come before the verb.
func actCall(flavor Flavor, args command) (call, bool) {
	var previous string
	for _, word := range args[:min(len(args), maxWrapperWords)] {
		if found, ok := actVerbs[word]; ok {
			return call{args, flavor, found}, true
		}
		if !isFlag(word) && !isFlag(previous) && !strings.HasPrefix(word, "$") {
			break
		}
		previous = word
	}
	return call{}, false
}

// configCall reads GitHub's config.sh. The Azure Pipelines agent has one too.
func (r *container) configCall(args command) (call, bool) {
	isGitHub := r.image.flavor == GitHub || r.hasInputToken || args.has("--token", "--pat") && args.has("--url", "--unattended")
	if args.has("remove", "--version", "--help", "--check") {
		return call{args, GitHub, verbOther}, isGitHub
	}
	return call{args, GitHub, verbRegister}, isGitHub && !args.has("--auth", "--pool", "--agent")
}

func listenerCall(args command) call {
	switch {
	case args.has("configure"):
		return call{args, GitHub, verbRegister}
	case args.has("remove", "--version", "--help"):
		return call{args, GitHub, verbOther}
	}
	return call{args, GitHub, verbServe}
}
