package runner

import (
	"slices"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/shell"
)

// ownContainers returns the containers that register and run, and the init
// containers that prepare their state. Only these can show the runner's identity.
func (a *analysis) ownContainers() containers {
	own := slices.Concat(a.runners, a.mainContainers().where(func(c *container) bool { return c.flavor == "" }))
	inits := a.all.where(func(c *container) bool { return !c.LongRunning() && c.flavor == "" })
	return append(own, inits.writingTo(own)...)
}

// ownIdentity reports whether a runner's flags or variables leave no use for a
// registration token. It gives a reason if that is only an inference.
func (c *container) ownIdentity() (found bool, reason string) {
	if c.does(verbAdopt) || c.passes("--uuid", "--token-url", "--pat", "--jitconfig") ||
		c.flavor == GitHub && c.Sets(jitConfigEnv) {
		return true, ""
	}
	if c.flavor != GitHub || c.does(verbRegister) { // a register command shows for itself what it takes
		return false, ""
	}
	return c.mintsToken()
}

// mintsToken reports whether a GitHub image gets a token with a credential at each start. It gives
// a reason unless the image is known to read that variable, or the script hands it on as one that it does.
func (c *container) mintsToken() (found bool, reason string) {
	names, fallbacks := c.image.mintsFrom, c.image.fallsBackOn
	handsOn := c.Mentions(credentialEnvs...) && (c.Assigns(githubTokenEnv) || c.Mentions(mintingEnvs...))
	if !c.image.official || handsOn || c.whyUnread() != "" { // a script may trade any credential for a token
		names, fallbacks = mintingEnvs, credentialEnvs
	}
	if !c.Sets(githubTokenEnv, inputTokenEnv) && !c.hasEnvLike("REGISTRATION_TOKEN") {
		names = slices.Concat(names, fallbacks)
	}
	name, token := c.FirstSet(names...), c.Variable(githubTokenEnv)
	isPersonal := hasWord(token.SecretKey().Key, "pat") || containsAny(token.Value, "ghp_", "github_pat_")
	if name == "" && isPersonal { // some home-made images take a personal access token under the usual name
		name = githubTokenEnv
	}
	isRead := slices.Contains(c.image.mintsFrom, name) || slices.Contains(c.image.fallsBackOn, name)
	if name == "" || isRead || c.image.official && handsOn {
		return name != "", ""
	}
	return true, clause("variable %s may hold a credential with which container %s gets its own token", name, c.Name)
}

// hasConnection reports whether the container is handed a uuid. The token beside it is then permanent.
func (c *container) hasConnection() bool {
	return c.flavor != "" && c.takesUUID() || c.hasEnvLike("RUNNER_UUID", "FORGEJO_UUID", "CONNECTION_UUID") ||
		c.mentionsUUID() && (c.Mentions("token") || c.mayHaveToken())
}

func (c *container) mentionsUUID() bool { return c.takesUUID() || c.Mentions("uuid:", `"uuid"`) }

// takesUUID leaves out the official images whose entrypoint registers, as none of them reads that variable.
func (c *container) takesUUID() bool {
	return c.Sets("UUID") && (!c.image.official || c.image.noEntrypoint || c.hasOwnCommand())
}

// fetchesToken reports whether the container's script asks the forge for a token.
func (c *container) fetchesToken() bool {
	return c.Mentions("runners/registration-token", "generate-runner-token", "generate-jitconfig")
}

// readyMadeState reports whether a finished .runner is mounted, copied in or
// written out. It gives a reason unless the file comes from a Secret.
func (a *analysis) readyMadeState(own containers) (found bool, reason string) {
	secrets, holdsState := map[string]bool{}, map[string]bool{}
	for _, v := range a.Pod.Volumes {
		secrets[v.Name] = len(v.SecretNames()) > 0
	}
	for _, c := range own.where((*container).LongRunning) {
		holdsState[c.volumeOf(a.StateFile(c.Container))] = true
	}
	for _, c := range own {
		isSecret := func(word string) bool {
			name, _ := c.Source(word)
			return secrets[c.volumeOf(word)] || c.Variable(name).SecretKey().Name != ""
		}
		isLiveState := func(file string) bool { return isState(file) && holdsState[c.volumeOf(file)] }
		if slices.ContainsFunc(c.Mounts, func(m object.Mount) bool { return isState(m.MountPath) && secrets[m.Name] }) {
			return true, ""
		}
		for _, sources := range c.stateSources {
			if slices.ContainsFunc(sources, isSecret) {
				return true, ""
			}
			if !slices.ContainsFunc(sources, isLiveState) { // which would make it a backup
				reason = clause("container %s writes a .runner file, which may be the runner's identity", c.Name)
			}
		}
	}
	return reason != "", reason
}

func isState(file string) bool { return shell.BaseName(file) == ".runner" }

// stateSources reports whether a command may write a .runner file, and returns the words that say what it reads.
func stateSources(c shell.Command, previous shell.Words) (sources shell.Words, writes bool) {
	namesState := slices.ContainsFunc(c.Words, isState)
	switch {
	case c.Program == "tee" && namesState, c.Program == "base64" && isState(c.Output):
		return previous, true // the start of its pipeline
	case namesState && (c.Program == "cp" || c.Program == "ln" || c.Program == "install"):
		return c.Words[:len(c.Words)-1], true
	}
	return c.Words, isState(c.Output)
}

// startsFromConfig reports whether Forgejo's runner starts straight from a config file, and is given no token.
func (a *analysis) startsFromConfig(own containers) bool {
	doesMore := func(c *container) bool { return !c.firstCall(verbServe).Has("--config", "-c") }
	return a.Flavor == Forgejo && own.first((*container).mayHaveToken) == nil && a.runners.first(doesMore) == nil
}

// sidecarIdentity gives a reason if a container that shares a volume with the runner may leave an identity there.
func (a *analysis) sidecarIdentity(own containers) string {
	for _, c := range a.all.writingTo(own) {
		if c.fetchesToken() || a.Flavor.isAct() && (c.hasConnection() || c.mentionsUUID()) ||
			c.flavor == "" && len(c.stateSources) > 0 {
			return clause("container %s may supply the runner's identity through a shared volume", c.Name)
		}
	}
	return ""
}
