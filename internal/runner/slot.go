package runner

import (
	"cmp"
	"slices"
	"strings"
)

// tokenWord returns what the first register command is given as its token.
func (r *container) tokenWord() string {
	c := r.calls[slices.IndexFunc(r.calls, func(c call) bool { return c.verb == verbRegister })]
	if c.has("--token-file") { // wins over any variable
		return fileContent
	}
	if word, given := c.flag("--token"); given {
		return word
	}
	if r.mentions("--token") { // among arguments that the script gathers first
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
func (r *container) gatheredToken() string {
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
// If there is none, it returns the last word that it followed.
func (r *container) sourceOf(word string) (name string, found bool) {
	for range maxLookups {
		name, found = passedOn(word)
		if word == "$("+strings.ToLower(name)+")" && !r.Sets(name) {
			break // $(hostname) is a command
		}
		if found && len(r.assigned[name]) == 0 {
			return name, true
		}
		if !found || len(r.assigned[name]) > 1 {
			break
		}
		word = r.assigned[name][0]
	}
	return word, false
}

// registerEnv returns the variable from which a register command gets its token.
func (r *container) registerEnv() (name string, found bool) {
	if name, found = r.sourceOf(r.tokenWord()); found {
		return name, true
	}
	return r.usedByName()
}

// usedByName returns the one variable that is named for the token, if the script uses it and leaves it as it is.
func (r *container) usedByName() (name string, found bool) {
	named := slotsIn([]*container{r}, isNamedForToken)
	if len(named) != 1 || !r.mentions(named[0].Env) || len(r.assigned[named[0].Env]) > 0 {
		return "", false
	}
	return named[0].Env, true
}

func isNamedForToken(name string) bool { return strings.HasSuffix(name, "REGISTRATION_TOKEN") }

// entrypointSlot finds a container whose image registers by itself. With wired,
// only one that the manifest already gives a token.
func (w *analysis) entrypointSlot(wired bool) Registration {
	for _, r := range slices.Backward(w.runners) { // main containers before init containers
		env := r.entrypointEnv()
		if env == "" || !r.startsEntrypoint() {
			continue
		}
		found, assigned := true, len(r.assigned[env]) > 0
		if assigned {
			env, found = r.sourceOf("$" + env)
		}
		isSet := r.Sets(env, env+"_FILE")
		if !found || !isSet && (wired || r.mayTakeOtherToken()) {
			continue
		}
		chosen := Registration{Need: NeedsToken, Slot: Slot{Placed: r.Placed, Env: env}}
		if !isSet && !assigned && (!r.image.official || r.whyUnread() != "") {
			chosen.Reason = clause("nothing shows that container %s reads "+env+", which is added for the token", r.Name)
		}
		return chosen
	}
	return Registration{}
}

// mainSlots returns a slot for each main container that surely registers.
func (w *analysis) mainSlots() []Slot {
	var slots []Slot
	for _, r := range w.runners {
		switch {
		case r.Init || !r.surelyRegisters():
		case r.does(verbRegister):
			name, _ := r.registerEnv()
			slots = append(slots, Slot{Placed: r.Placed, Env: cmp.Or(name, "VARIABLE")})
		default:
			slots = append(slots, Slot{Placed: r.Placed, Env: r.entrypointEnv()})
		}
	}
	return slots
}

func (r *container) surelyRegisters() bool {
	if r.flavor == "" {
		return false
	}
	env := r.entrypointEnv()
	return r.does(verbRegister) || env != "" && r.surelyStartsEntrypoint(env)
}

// surelyStartsEntrypoint leaves out a sidecar that only borrows the image, as for its dockerd.
func (r *container) surelyStartsEntrypoint(tokenEnv string) bool {
	isOwn := func(word string) bool { return baseName(word) == "run.sh" || baseName(word) == "entrypoint.sh" }
	wired := r.Sets(tokenEnv, tokenEnv+"_FILE")
	if len(r.Command) == 0 {
		return wired || r.image.tokenEnv != ""
	}
	return r.startsEntrypoint() &&
		(wired && !r.mentions("dockerd") || slices.ContainsFunc(r.opaque, func(c command) bool { return slices.ContainsFunc(c, isOwn) }))
}

func (r *container) entrypointEnv() string {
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
func (r *container) mayTakeOtherToken() bool {
	return r.credentialSecret() != "" ||
		(r.image.tokenEnv == "" || r.whyUnread() != "") && len(slotsIn([]*container{r}, mayBeToken)) > 0
}

// credentialSecret returns a Secret in a GitHub runner's envFrom. It may hold an App, beside which a token makes the image exit.
func (r *container) credentialSecret() string {
	for _, source := range r.EnvFrom {
		if r.flavor == GitHub && source.SecretRef != nil {
			return source.SecretRef.Name
		}
	}
	return ""
}

// slotsNamedForIt prefers the containers that could register to those that only take jobs.
func slotsNamedForIt(containers []*container) []Slot {
	able := filter(containers, func(r *container) bool { return r.flavor != "" && r.startsEntrypoint() && !r.does(verbServe) })
	if named := slotsIn(able, isNamedForToken); len(named) > 0 {
		return named
	}
	return slotsIn(filter(containers, func(r *container) bool { return !isLookAlike(r.Container) }), isNamedForToken)
}

// Candidates lists the variables that might take a token, for a person to choose from.
func (w *Workload) Candidates() []Slot {
	var containers []*container
	for _, c := range w.Containers {
		containers = append(containers, &container{Placed: c})
	}
	return slotsIn(containers, mayBeToken)
}

func mayBeToken(name string) bool {
	name = strings.ToUpper(name)
	return !strings.HasSuffix(name, "_FILE") && (strings.Contains(name, "TOKEN") || strings.Contains(name, "SECRET"))
}

func slotsIn(containers []*container, wanted func(name string) bool) []Slot {
	var found []Slot
	seen := map[Slot]bool{}
	for _, c := range containers {
		for _, env := range c.Env {
			if slot := (Slot{Placed: c.Placed, Env: env.Name}); wanted(env.Name) && !seen[slot] {
				found, seen[slot] = append(found, slot), true
			}
		}
	}
	return found
}
