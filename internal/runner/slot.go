package runner

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/shell"
)

// Slot is the variable, in one container, that takes the registration token.
type Slot struct {
	object.Placed
	Env string
}

// Found reports whether there is a slot.
func (s Slot) Found() bool { return s.Container != nil }

// SecretKey returns the key of a Secret that the variable reads, if it does.
func (s Slot) SecretKey() object.SecretKey {
	return cmp.Or(s.Container, &object.Container{}).Variable(s.Env).SecretKey()
}

// String returns the form that the token-env annotation takes.
func (s Slot) String() string { return s.Name + "/" + s.Env }

// registerEnv returns the variable from which the first register command gets its token, or else whether a file has it.
func (c *container) registerEnv() (name string, fromFile bool) {
	register := c.firstCall(verbRegister)
	switch {
	case register.Has("--token-file"): // it wins over any variable
		fromFile = true
	case register.Has("--token") || c.Mentions("--token"):
		name, fromFile = c.Source(cmp.Or(register.Flag("--token"), c.gatheredToken))
	default:
		name, fromFile = c.Source(shell.Variable(programEnvs[register.flavor]))
	}
	// Otherwise it is the one variable that is named for the token, if the script uses it and leaves it as it is.
	if named := slotsIn(c.Placed, isNamedForToken); name == "" && len(named) == 1 &&
		c.Mentions(named[0].Env) && !c.Assigns(named[0].Env) {
		name = named[0].Env
	}
	return name, fromFile
}

// otherRegisterEnv returns a variable, other than the one named, from which a register command takes its token, or "".
func (c *container) otherRegisterEnv(name string) string {
	for _, found := range c.calls {
		if found.verb != verbRegister {
			continue
		}
		if other, _ := c.Source(found.Flag("--token")); other != "" && other != name {
			return other
		}
	}
	return ""
}

// entrypointEnv returns the variable that the image's own start-up script would register from, or "".
func (c *container) entrypointEnv() string {
	switch {
	case len(c.Command) > 0 && !c.Mentions("entrypoint") && (!c.runsUnknown || c.does(verbServe)):
		return "" // that script does not run
	case c.hasInputToken:
		return inputTokenEnv
	case c.image.tokenEnv != "":
		return c.image.tokenEnv
	case c.flavor == Gitea || c.takes(giteaTokenEnv):
		return giteaTokenEnv
	case c.flavor == GitHub && (c.Sets(githubScopeEnvs...) || c.Sets(githubURLEnvs...) && c.Sets(githubTokenEnv)):
		return githubTokenEnv
	}
	return ""
}

// entrypointSlot finds a container whose image registers by itself. Unless
// mayAdd is set, it takes only one that the manifest already gives a token.
func (a *analysis) entrypointSlot(mayAdd bool) Registration {
	for _, c := range slices.Backward(a.runners) { // main containers before init containers
		usual := c.entrypointEnv()
		env, _ := c.Source(shell.Variable(usual))
		isUnread := c.whyUnread() != ""
		// Adding the usual variable is useless if another takes the token, and harmful beside an App.
		mayTakeOther := c.credentialSecret() != "" || (c.image.tokenEnv == "" || isUnread) && c.mayHaveToken()
		if env != "" && (c.takes(env) || mayAdd && !mayTakeOther) {
			return c.tokenIn(env, env == usual && (!c.image.official || isUnread))
		}
	}
	return Registration{}
}

// tokenIn chooses a variable. If it is a guess, and the manifest does not set it either, the result says so.
func (c *container) tokenIn(env string, isGuess bool) Registration {
	chosen := Registration{Need: NeedsToken, Slot: Slot{Placed: c.Placed, Env: env}}
	if isGuess && !c.takes(env) {
		chosen.Reason = clause("nothing shows that container %s reads %s, which is added for the token", c.Name, env)
	}
	return chosen
}

func (c *container) isRegisteringMain() bool { return !c.Init && c.surelyRegisters() }

// surelyRegisters is false for a sidecar that only borrows the image, as for its dockerd.
func (c *container) surelyRegisters() bool {
	if c.flavor == "" || c.does(verbRegister) {
		return c.flavor != ""
	}
	env := c.entrypointEnv()
	if len(c.Command) == 0 {
		return env != "" && (c.takes(env) || c.image.tokenEnv != "")
	}
	isEntrypoint := func(file string) bool { return path.Base(file) == "run.sh" || path.Base(file) == "entrypoint.sh" }
	return env != "" && (c.takes(env) && !c.Mentions("dockerd") || slices.ContainsFunc(c.scriptFiles, isEntrypoint))
}

// credentialSecret returns a Secret in a GitHub runner's envFrom, or "".
// It may hold an App, beside which a token makes the image exit.
func (c *container) credentialSecret() string {
	for _, source := range c.EnvFrom {
		if c.flavor == GitHub && source.SecretRef != nil {
			return source.SecretRef.Name
		}
	}
	return ""
}

// namedSlot chooses the one variable that is named for the token, preferring the containers that could register.
func (all containers) namedSlot() (found Registration, ok bool) {
	mayRegister := func(c *container) bool { return c.flavor != "" && !c.does(verbServe) && c.mayStartRunner() }
	for _, wanted := range []func(*container) bool{mayRegister, func(c *container) bool { return !c.isOtherSoftware() }} {
		var named []Slot
		for _, c := range all.where(wanted) {
			named = append(named, slotsIn(c.Placed, isNamedForToken)...)
		}
		if len(named) == 1 {
			return Registration{Need: NeedsToken, Slot: named[0]}, true
		} else if len(named) > 1 {
			return Registration{Need: NeedsToken, Reason: "the names of several variables end in REGISTRATION_TOKEN"}, true
		}
	}
	return Registration{}, false
}

// Candidates lists the variables that might take a token, for a person to choose from.
func (w *Workload) Candidates() (found []Slot) {
	for _, c := range w.Containers {
		found = append(found, slotsIn(c, mayBeToken)...)
	}
	return found
}

func (c *container) mayHaveToken() bool { return len(slotsIn(c.Placed, mayBeToken)) > 0 }

func isNamedForToken(name string) bool { return strings.HasSuffix(name, "REGISTRATION_TOKEN") }

func mayBeToken(name string) bool {
	name = strings.ToUpper(name)
	return !strings.HasSuffix(name, "_FILE") && containsAny(name, "TOKEN", "SECRET")
}

func slotsIn(c object.Placed, wanted func(name string) bool) (found []Slot) {
	seen := map[string]bool{}
	for _, env := range c.Env {
		if wanted(env.Name) && !seen[env.Name] {
			found, seen[env.Name] = append(found, Slot{Placed: c, Env: env.Name}), true
		}
	}
	return found
}
