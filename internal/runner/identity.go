package runner

import (
	"path"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// ownContainers returns the containers that register and run, and the init
// containers that prepare their state. Only these can show the runner's identity.
func (a *analysis) ownContainers() []*container {
	own := slices.Concat(a.runners, filter(a.mainContainers(), func(c *container) bool { return c.flavor == "" }))
	inits := filter(a.all, func(c *container) bool { return !c.LongRunning() && c.flavor == "" })
	return append(own, a.sharingVolumes(inits, own)...)
}

// ownIdentity reports whether a runner's flags or variables leave no use for a
// registration token. It gives a reason if that is only an inference.
func (c *container) ownIdentity() (found bool, reason string) {
	adopts := func(c call) bool {
		return c.verb == verbAdopt || c.has("--uuid", "--token-url", "--pat", "--jitconfig")
	}
	switch {
	case slices.ContainsFunc(c.calls, adopts), c.flavor == GitHub && c.Sets(jitConfigEnv):
		return true, ""
	case c.flavor != GitHub, c.does(verbRegister): // a register command shows for itself what it takes
		return false, ""
	}
	name := c.mintingVariable()
	if name == "" || c.image.minting.reads(name) || c.image.minting != nil && c.passes(name) {
		return name != "", ""
	}
	return true, clause("variable %s may hold a credential with which container %s gets its own token", name, c.Name)
}

// hasConnection reports whether the container is handed a uuid. The token beside it is then permanent.
func (c *container) hasConnection() bool {
	if c.flavor != "" && c.Sets("UUID") {
		return true
	}
	return setsAny(c.Container, "RUNNER_UUID") || setsAny(c.Container, "FORGEJO_UUID") ||
		setsAny(c.Container, "CONNECTION_UUID") ||
		c.mentionsUUID() && (c.mentions("token") || len(slotsIn([]*container{c}, mayBeToken)) > 0)
}

func (c *container) mentionsUUID() bool {
	return c.Sets("UUID") || c.mentions("uuid:") || c.mentions(`"uuid"`)
}

// fetchesToken reports whether the container's script asks the forge for a token.
func (c *container) fetchesToken() bool {
	return c.mentions("runners/registration-token") || c.mentions("generate-runner-token") ||
		c.mentions("generate-jitconfig")
}

// readyMadeState reports whether a finished .runner is mounted, copied in or
// written out. It gives a reason unless the file comes from a Secret.
func (a *analysis) readyMadeState(own []*container) (found bool, reason string) {
	secrets := map[string]bool{}
	for _, v := range a.Pod.Volumes {
		secrets[v.Name] = len(v.SecretNames()) > 0
	}
	live := a.stateVolumes(own)
	for _, c := range own {
		if slices.ContainsFunc(c.Mounts, func(m object.Mount) bool { return isState(m.MountPath) && secrets[m.Name] }) {
			return true, ""
		}
		for _, sources := range c.stateSources() {
			isLive := func(file string) bool {
				return isState(file) && (live[c.volumeOf(file)] || file == a.StateFile(c.Container))
			}
			if slices.ContainsFunc(sources, isLive) {
				continue // a backup
			}
			if slices.ContainsFunc(sources, func(word string) bool { return secrets[c.volumeOf(word)] || c.isSecret(word) }) {
				return true, ""
			}
			found, reason = true, clause("container %s writes a .runner file, which may be the runner's identity", c.Name)
		}
	}
	return found, reason
}

// stateVolumes returns the volumes on which the runner keeps .runner.
func (a *analysis) stateVolumes(own []*container) map[string]bool {
	volumes := map[string]bool{}
	for _, c := range filter(own, (*container).LongRunning) {
		if volume := c.volumeOf(a.StateFile(c.Container)); volume != "" {
			volumes[volume] = true
		}
	}
	return volumes
}

// volumeOf returns the name of the volume that holds a file, or "".
func (c *container) volumeOf(file string) string {
	if mount := c.MountOf(file); mount != nil && path.IsAbs(file) {
		return mount.Name
	}
	return ""
}

// isSecret reports whether a word is a variable that is read from a Secret.
func (c *container) isSecret(word string) bool {
	name, _ := variableIn(word)
	i := c.EnvIndex(name)
	return i >= 0 && c.Env[i].SecretKey().Name != ""
}

func isState(file string) bool { return baseName(file) == ".runner" }

// stateSources returns, for each command that may write a .runner file, the words that name what it reads.
func (c *container) stateSources() [][]string {
	var found [][]string
	for i, command := range c.commands {
		words := command
		switch program, redirect := command.program(), slices.Index(command, ">"); {
		case len(found) == maxCalls:
			return found
		case redirect >= 0 && redirect+1 < len(command) && isState(command[redirect+1]):
			words = command[:redirect]
		case !slices.ContainsFunc(command, isState):
			continue
		case program == "cp", program == "ln", program == "install":
			words = command[:len(command)-1]
		case program == "tee":
			words = nil
		default:
			continue
		}
		if program := command.program(); i > 0 && (program == "tee" || program == "base64") {
			words = slices.Concat(c.commands[i-1], words) // the start of its pipeline
		}
		found = append(found, words[:min(len(words), maxWrapperWords)])
	}
	return found
}

// configIdentity gives a reason if Forgejo's runner starts straight from a
// config file, which must then hold its uuid and token.
func (a *analysis) configIdentity(own []*container) string {
	servesFromConfig := func(c call) bool { return c.verb == verbServe && c.has("--config", "-c") }
	doesMore := func(c *container) bool { return !slices.ContainsFunc(c.calls, servesFromConfig) }
	if a.Flavor != Forgejo || len(slotsIn(own, mayBeToken)) > 0 || slices.ContainsFunc(a.runners, doesMore) {
		return ""
	}
	return "nothing registers the runner, so its config file is taken to hold its uuid and token"
}

// sidecarIdentity gives a reason if a container that shares a volume with the runner may leave an identity there.
func (a *analysis) sidecarIdentity(own []*container) string {
	for _, c := range a.sharingVolumes(a.all, own) {
		writes := c.flavor == "" && len(c.stateSources()) > 0
		if c.fetchesToken() || a.Flavor.isAct() && (c.hasConnection() || c.mentionsUUID()) || writes {
			return clause("container %s may supply the runner's identity through a shared volume", c.Name)
		}
	}
	return ""
}

// readsFile reports whether a word is the content of a file.
func readsFile(word string) bool {
	return strings.HasPrefix(word, "$(cat ") || strings.HasPrefix(word, "$(<")
}
