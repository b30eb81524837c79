package runner

import (
	"cmp"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// tokenWord returns what the first register command is given as its token.
func (r *role) tokenWord() string {
	c := r.calls[slices.IndexFunc(r.calls, func(c call) bool { return c.verb == verbRegister })]
	if c.has("--token-file") { // wins over any variable
		return unknowable
	}
	if word, given := c.flag("--token"); given {
		return word
	}
	if mentions(r.Container, "--token") { // among arguments that the script gathers first
		return r.gatheredToken()
	}
	switch c.flavor {
	case GitHub:
		return "$" + inputTokenEnv
	case Gitea:
		return "$" + giteaTokenEnv
	}
	return unknowable
}

// gatheredToken reads args=(--token "$T"), set -- --token "$T" and ARGS="--token $T".
func (r *role) gatheredToken() string {
	for _, c := range r.commands {
		if c.program() == "" {
			c = strings.Fields(strings.ReplaceAll(strings.Join(c, " "), "=", " "))
		} else if !isFlag(c[0]) && c.program() != "set" {
			continue
		}
		if word, given := c.flag("--token"); given {
			return word
		}
	}
	return unknowable
}

// sourceOf returns the variable from outside the script that a word gets its value from.
func (r *role) sourceOf(word string) (name string, found bool) {
	for range maxLookups {
		name, found = passedOn(word)
		if word == "$("+strings.ToLower(name)+")" && !r.Sets(name) {
			break // $(hostname) is a command
		}
		if !found || len(r.assigned[name]) == 0 {
			return name, found
		}
		if len(r.assigned[name]) > 1 {
			break
		}
		word = r.assigned[name][0]
	}
	return "", false
}

// registerEnv returns the variable from which a register command gets its token.
func (r *role) registerEnv() (name string, found bool) {
	if name, found = r.sourceOf(r.tokenWord()); found {
		return name, true
	}
	return r.usedByName()
}

// usedByName returns the one variable that is named for the token, if the script uses it and leaves it as it is.
func (r *role) usedByName() (name string, found bool) {
	named := slotsIn([]object.Placed{r.Placed}, isNamedForToken)
	if len(named) != 1 || !mentions(r.Container, named[0].Env) || len(r.assigned[named[0].Env]) > 0 {
		return "", false
	}
	return named[0].Env, true
}

func isNamedForToken(name string) bool { return strings.HasSuffix(name, "REGISTRATION_TOKEN") }

// entrypointSlot finds a container whose image registers by itself. With wired,
// only one that the manifest already gives a token.
func (w *Workload) entrypointSlot(wired bool) Slot {
	for _, r := range slices.Backward(w.roles) { // main containers before init containers
		env := r.entrypointEnv()
		if env == "" || !r.startsEntrypoint() {
			continue
		}
		found := true
		if len(r.assigned[env]) > 0 {
			env, found = r.sourceOf("$" + env)
		}
		if found && (r.Sets(env, env+"_FILE") || !wired && !r.mayTakeOtherToken()) {
			return Slot{Placed: r.Placed, Env: env}
		}
	}
	return Slot{}
}

// mainSlots returns a slot for each main container that surely registers.
func (w *Workload) mainSlots() []Slot {
	var slots []Slot
	for _, r := range w.roles {
		switch env := r.entrypointEnv(); {
		case r.Init:
		case r.does(verbRegister):
			name, _ := r.registerEnv()
			slots = append(slots, Slot{Placed: r.Placed, Env: cmp.Or(name, "VARIABLE")})
		case env != "" && r.surelyStartsEntrypoint(env):
			slots = append(slots, Slot{Placed: r.Placed, Env: env})
		}
	}
	return slots
}

// surelyStartsEntrypoint leaves out a sidecar that only borrows the image, as for its dockerd.
func (r *role) surelyStartsEntrypoint(tokenEnv string) bool {
	isOwn := func(word string) bool { return baseName(word) == "run.sh" || baseName(word) == "entrypoint.sh" }
	wired := r.Sets(tokenEnv, tokenEnv+"_FILE")
	if len(r.Command) == 0 {
		return wired || r.image.tokenEnv != ""
	}
	return r.startsEntrypoint() &&
		(wired && !mentions(r.Container, "dockerd") || slices.ContainsFunc(r.opaque, func(c command) bool { return slices.ContainsFunc(c, isOwn) }))
}

func (r *role) entrypointEnv() string {
	switch {
	case r.Sets(inputTokenEnv):
		return inputTokenEnv
	case r.image.tokenEnv != "":
		return r.image.tokenEnv
	case r.flavor == Gitea || r.Sets(giteaTokenEnv, giteaTokenEnv+"_FILE"):
		return giteaTokenEnv
	case r.flavor == GitHub && (r.Sets(githubScopeEnvs...) || r.Sets(githubURLEnvs...) && r.Sets(githubTokenEnv)):
		return githubTokenEnv
	}
	return ""
}

// mayTakeOtherToken reports whether adding the usual variable could be useless, or do harm.
func (r *role) mayTakeOtherToken() bool {
	hasSecrets := slices.ContainsFunc(r.EnvFrom, func(s object.EnvSource) bool { return s.SecretRef != nil })
	if r.flavor == GitHub && hasSecrets {
		return true // they may be an App's, beside which a token makes the image exit
	}
	return (r.image.tokenEnv == "" || r.startsMountedScript()) && len(slotsIn([]object.Placed{r.Placed}, mayBeToken)) > 0
}

// slotsNamedForIt prefers the containers that could register to those that only take jobs.
func (w *Workload) slotsNamedForIt() []Slot {
	var able []object.Placed
	for _, r := range w.roles {
		if r.startsEntrypoint() && !r.does(verbServe) {
			able = append(able, r.Placed)
		}
	}
	if named := slotsIn(able, isNamedForToken); len(named) > 0 {
		return named
	}
	return slices.DeleteFunc(slotsIn(w.Containers, isNamedForToken), func(s Slot) bool { return isLookAlike(s.Container) })
}

// Candidates lists the variables that might take a token, for a person to choose from.
func (w *Workload) Candidates() []Slot { return slotsIn(w.Containers, mayBeToken) }

func mayBeToken(name string) bool {
	name = strings.ToUpper(name)
	return !strings.HasSuffix(name, "_FILE") && (strings.Contains(name, "TOKEN") || strings.Contains(name, "SECRET"))
}

func slotsIn(containers []object.Placed, wanted func(name string) bool) []Slot {
	var found []Slot
	seen := map[Slot]bool{}
	for _, c := range containers {
		for _, env := range c.Env {
			if slot := (Slot{Placed: c, Env: env.Name}); wanted(env.Name) && !seen[slot] {
				found, seen[slot] = append(found, slot), true
			}
		}
	}
	return found
}
