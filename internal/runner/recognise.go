package runner

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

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

// role is a container that runs runner software.
type role struct {
	Placed
	flavor   Flavor
	image    image
	commands []command
	calls    []call
}

func (w *Workload) recognise(labels Labels) {
	for _, c := range w.Containers {
		if r, ok := w.roleOf(c); ok {
			w.roles = append(w.roles, r)
		}
	}
	w.Flavor = cmp.Or(arcFlavor(w.Type, labels), w.softwareFlavor(), w.triggerFlavor())
	if w.Flavor == "" && w.DeclaresScope() {
		w.Flavor = Custom
	}
}

func arcFlavor(k *Kind, labels Labels) Flavor {
	switch {
	case k.Group == scaleSetGroup, strings.EqualFold(labels.ARCScaleSet, "true"):
		return ARCScaleSet
	case k.Group == legacyGroup, strings.EqualFold(labels.ARCLegacy, "true"):
		return ARCLegacy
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

func (w *Workload) roleOf(c Placed) (role, bool) {
	r := role{Placed: c, image: knownImage(c.Image), commands: commandsOf(c.Container)}
	for _, cmd := range r.commands {
		if found, ok := r.callIn(cmd, w.DeclaresScope()); ok {
			r.calls = append(r.calls, found)
		}
	}
	working := slices.IndexFunc(r.calls, func(c call) bool { return c.verb != verbOther })
	switch {
	case working >= 0:
		r.flavor = cmp.Or(r.image.flavor, r.calls[working].flavor)
	case r.onlySideJobs():
	default:
		r.flavor = cmp.Or(r.image.flavor, flavorByEnv(c.Container))
	}
	return r, r.flavor != ""
}

// onlySideJobs reports whether the container uses runner software for something
// else. A script that generates a config and then starts the entrypoint does not.
func (r *role) onlySideJobs() bool {
	return len(r.calls) > 0 && (r.calls[0].has("cache-server") || len(r.commands) == 1 || !r.startsEntrypoint())
}

func (r *role) does(verbs ...verb) bool {
	return slices.ContainsFunc(r.calls, func(c call) bool { return slices.Contains(verbs, c.verb) })
}

// startsEntrypoint reports whether the image's own start-up script may run.
func (r *role) startsEntrypoint() bool {
	if len(r.Command) == 0 {
		return true
	}
	return slices.ContainsFunc(r.commands, func(c command) bool {
		return !c.onlyMentions() && slices.ContainsFunc(c, func(word string) bool {
			name := path.Base(word)
			return !hasBlank(word) && (strings.HasSuffix(name, ".sh") || strings.HasPrefix(name, "entrypoint") ||
				name == "s6-svscan" || name == "supervisord")
		})
	})
}

// callIn finds runner software in a command, whatever wrappers come before it.
func (r *role) callIn(c command, declared bool) (call, bool) {
	if c.onlyMentions() {
		return call{}, false
	}
	for i, word := range c {
		if hasBlank(word) {
			continue
		}
		if found, ok := r.callOf(word, c[i+1:]); ok {
			return found, true
		}
	}
	switch isArgv := &c[0] == &r.commands[0][0]; {
	case isArgv && len(r.Command) == 0 && r.image.flavor != "" && r.image.flavor != GitHub:
		return actCall(r.image.flavor, c) // arguments to an entrypoint that is the binary
	case declared && c.has("register") && c.has("--token") && c.has("--instance"):
		return actCall(Custom, c)
	}
	return call{}, false
}

func (r *role) callOf(program string, args command) (call, bool) {
	switch name := path.Base(program); {
	case strings.HasPrefix(name, "forgejo-runner"):
		return actCall(Forgejo, args)
	case strings.HasPrefix(name, "act_runner"), strings.HasPrefix(name, "act-runner"), strings.HasPrefix(name, "gitea-runner"):
		return actCall(Gitea, args)
	case name == "runner" && (r.image.flavor == Gitea || r.image.flavor == Forgejo):
		return actCall(r.image.flavor, args)
	case name == "config.sh":
		return r.configCall(args)
	case name == "Runner.Listener", strings.HasSuffix(program, "actions-runner/run.sh"),
		name == "run.sh" && (r.image.flavor == GitHub || args.has("--jitconfig") || program == "/home/runner/run.sh"):
		return call{command: args, flavor: GitHub, verb: verbServe}, true
	}
	return call{}, false
}

// actCall reads the arguments of Gitea's or Forgejo's runner, which share an ancestor.
func actCall(flavor Flavor, args command) (call, bool) {
	found := call{command: args, flavor: flavor}
	for _, word := range args {
		switch word {
		case "register":
			found.verb = verbRegister
		case "daemon", "one-job":
			found.verb = verbServe
		case "create-runner-file":
			found.verb = verbAdopt
		case "cache-server", "generate-config", "exec", "validate", "--version", "--help":
		default:
			continue
		}
		return found, true
	}
	return call{}, false
}

// configCall reads GitHub's config.sh. The Azure Pipelines agent has one too.
func (r *role) configCall(args command) (call, bool) {
	isGitHub := r.image.flavor == GitHub || args.has("--token", "--pat") || r.Sets(inputTokenEnv)
	if !isGitHub || args.has("remove", "--auth", "--pool", "--agent") {
		return call{}, false
	}
	return call{command: args, flavor: GitHub, verb: verbRegister}, true
}

// flavorByEnv recognises a renamed image by the pair of variables that it registers from.
func flavorByEnv(c *Container) Flavor {
	switch {
	case c.Sets("GITEA_INSTANCE_URL") && c.Sets(giteaTokenEnv, giteaTokenEnv+"_FILE"):
		return Gitea
	case c.Sets("FORGEJO_INSTANCE_URL") && c.Sets("FORGEJO_RUNNER_REGISTRATION_TOKEN"):
		return Forgejo
	case c.Sets("REPO_URL", "ORG_NAME") && c.Sets(githubTokenEnv, "RUNNER_SCOPE"), c.Sets(inputTokenEnv, jitConfigEnv):
		return GitHub
	}
	return ""
}
