package runner

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	inputTokenEnv = "ACTIONS_RUNNER_INPUT_TOKEN"
	jitConfigEnv  = "ACTIONS_RUNNER_INPUT_JITCONFIG"
	noTokenEnv    = "none"
)

// Need is what a runner wants of a registration token.
type Need uint8

// The needs.
const (
	NeedUnclear Need = iota // nothing in the pod shows how it gets an identity
	NeedsToken              // it registers with one
	NeedsNone               // it brings its own identity, or says token-env: none
)

// Slot is the variable, in one container, that takes the registration token.
type Slot struct {
	Placed
	Env string
}

// Found reports whether there is a slot.
func (s Slot) Found() bool { return s.Container != nil }

// String returns the form that the token-env annotation takes.
func (s Slot) String() string { return s.Name + "/" + s.Env }

// Registration is how a runner gets its identity.
type Registration struct {
	Need Need
	Slot Slot // may be missing even when a token is needed
	// Invalid says what is wrong with the token-env annotation.
	Invalid error
}

func (w *Workload) findRegistration() Registration {
	if w.Flavor.IsARC() {
		return Registration{Need: NeedsNone}
	}
	if text, ok := w.Annotations.Get(TokenEnvAnnotation); ok {
		return w.namedSlot(text)
	}
	return w.readRegistration()
}

// readRegistration never goes by a variable's name while there is better
// evidence: RUNNER_TOKEN is as often a secret that must not be replaced.
func (w *Workload) readRegistration() Registration {
	if slices.ContainsFunc(w.roles, role.bringsIdentity) {
		return Registration{Need: NeedsNone}
	}
	for _, r := range w.roles {
		if i := slices.IndexFunc(r.calls, func(c call) bool { return c.verb == verbRegister }); i >= 0 {
			return r.registrationBy(r.calls[i])
		}
	}
	if slot := w.entrypointSlot(true); slot.Found() {
		return Registration{Need: NeedsToken, Slot: slot}
	}
	if named := w.slotsNamedForIt(); len(named) == 1 {
		return Registration{Need: NeedsToken, Slot: named[0]}
	} else if len(named) > 1 {
		return Registration{Need: NeedsToken}
	}
	if w.hasReadyMadeState() {
		return Registration{Need: NeedsNone}
	}
	if slot := w.entrypointSlot(false); slot.Found() {
		return Registration{Need: NeedsToken, Slot: slot}
	}
	if w.onlyServesFromConfig() {
		return Registration{Need: NeedsNone}
	}
	return Registration{}
}

var variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

func (w *Workload) namedSlot(text string) Registration {
	if strings.EqualFold(text, noTokenEnv) {
		return Registration{Need: NeedsNone}
	}
	container, variable, _ := strings.Cut(text, "/")
	container, variable = strings.TrimSpace(container), strings.TrimSpace(variable)
	if !variableName.MatchString(variable) {
		return Registration{Invalid: errors.New("must be CONTAINER/VARIABLE, or none")}
	}
	var names []string
	for _, c := range w.Containers {
		if strings.EqualFold(c.Name, container) {
			return Registration{Need: NeedsToken, Slot: Slot{Placed: c, Env: variable}}
		}
		names = append(names, c.Name)
	}
	return Registration{Invalid: fmt.Errorf("names no container of this pod, which has %q", names)}
}

// registrationBy finds where a register command takes its token from.
func (r *role) registrationBy(c call) Registration {
	word, given := c.flag("--token")
	switch {
	case c.has("--token-file"): // wins over any variable
		return Registration{Need: NeedsToken}
	case !given && c.flavor == GitHub:
		return Registration{Need: NeedsToken, Slot: Slot{Placed: r.Placed, Env: inputTokenEnv}}
	case !given && c.flavor == Gitea:
		return Registration{Need: NeedsToken, Slot: Slot{Placed: r.Placed, Env: giteaTokenEnv}}
	}
	for range maxLookups {
		name, isVariable := variableIn(word)
		if !isVariable {
			break
		}
		values := assignments(r.commands, name)
		if len(values) == 0 || r.EnvIndex(name) >= 0 && onlyTidies(values, name) {
			return Registration{Need: NeedsToken, Slot: Slot{Placed: r.Placed, Env: name}}
		}
		word = values[len(values)-1]
	}
	if r.mentions("registration-token") { // it asks the forge's API itself
		return Registration{Need: NeedsNone}
	}
	return Registration{Need: NeedsToken}
}

// onlyTidies reports whether each assignment derives a variable from itself, as in T=$(echo "$T" | tr -d '\n').
func onlyTidies(values []string, name string) bool {
	return !slices.ContainsFunc(values, func(value string) bool {
		return !slices.ContainsFunc(reference.FindAllString(value, -1), func(match string) bool {
			used, _ := variableIn(match)
			return used == name
		})
	})
}

func (r role) mentions(text string) bool {
	holds := func(word string) bool { return strings.Contains(word, text) }
	return slices.ContainsFunc(r.Command, holds) || slices.ContainsFunc(r.Args, holds)
}

func (r role) bringsIdentity() bool {
	if r.does(verbAdopt) || slices.ContainsFunc(r.calls, func(c call) bool {
		return c.has("--uuid", "--token-url", "--pat", "--jitconfig")
	}) {
		return true
	}
	if r.flavor != GitHub {
		return false
	}
	// The images mint their own token from these. A script that is in view shows for itself what it does.
	mints := r.Sets("ACCESS_TOKEN", "APP_ID") ||
		!r.Sets(githubTokenEnv) && r.Sets("GITHUB_PAT", "GH_PAT", "GITHUB_APP_ID", "GITHUB_TOKEN", "GH_TOKEN")
	return r.Sets(jitConfigEnv) || mints && !r.does(verbRegister)
}

// entrypointSlot finds a container whose image registers by itself. With wired,
// only one that the manifest already gives a token.
func (w *Workload) entrypointSlot(wired bool) Slot {
	for _, r := range slices.Backward(w.roles) { // main containers before init containers
		env := r.entrypointEnv()
		if env == "" || r.flavor != GitHub && r.does(verbServe) && len(r.Command) > 0 && !r.startsEntrypoint() {
			continue
		}
		if r.Sets(env, env+"_FILE") || !wired && r.startsEntrypoint() {
			return Slot{Placed: r.Placed, Env: env}
		}
	}
	return Slot{}
}

func (r *role) entrypointEnv() string {
	switch {
	case r.image.tokenEnv != "":
		return r.image.tokenEnv
	case r.Sets(giteaTokenEnv, giteaTokenEnv+"_FILE"):
		return giteaTokenEnv
	case r.Sets(inputTokenEnv):
		return inputTokenEnv
	case r.flavor == GitHub && r.Sets("REPO_URL", "ORG_NAME", "RUNNER_REPO", "RUNNER_ORG", "RUNNER_ENTERPRISE") && r.startsEntrypoint():
		return githubTokenEnv
	}
	return ""
}

func (w *Workload) slotsNamedForIt() []Slot {
	return w.slots(func(name string) bool { return strings.HasSuffix(name, "REGISTRATION_TOKEN") })
}

// Candidates lists the variables that might take a token, for a person to choose from.
func (w *Workload) Candidates() []Slot {
	return w.slots(func(name string) bool {
		name = strings.ToUpper(name)
		return !strings.HasSuffix(name, "_FILE") && (strings.Contains(name, "TOKEN") || strings.Contains(name, "SECRET"))
	})
}

func (w *Workload) slots(wanted func(name string) bool) []Slot {
	var found []Slot
	for _, c := range w.Containers {
		for i, env := range c.Env {
			if wanted(env.Name) && c.EnvIndex(env.Name) == i {
				found = append(found, Slot{Placed: c, Env: env.Name})
			}
		}
	}
	return found
}

// hasReadyMadeState reports whether a finished .runner is mounted or copied in.
func (w *Workload) hasReadyMadeState() bool {
	isState := func(file string) bool { return file == ".runner" || strings.HasSuffix(file, "/.runner") }
	copies := func(c command) bool {
		return slices.Contains([]string{"cp", "cat", "ln", "install"}, c.program()) && slices.ContainsFunc(c, isState)
	}
	return slices.ContainsFunc(w.Containers, func(c Placed) bool {
		return slices.ContainsFunc(commandsOf(c.Container), copies) ||
			slices.ContainsFunc(c.Mounts, func(m Mount) bool { return isState(m.MountPath) && w.isSecret(m.Name) })
	})
}

func (w *Workload) isSecret(volume string) bool {
	return slices.ContainsFunc(w.Pod.Volumes, func(v Volume) bool { return v.Name == volume && v.Secret != nil })
}

// onlyServesFromConfig reports whether Forgejo's runner starts straight from a
// config file, which must then hold its uuid and token.
func (w *Workload) onlyServesFromConfig() bool {
	return w.Flavor == Forgejo && len(w.Candidates()) == 0 && !slices.ContainsFunc(w.roles, func(r role) bool {
		return !slices.ContainsFunc(r.calls, func(c call) bool { return c.verb == verbServe && c.has("--config", "-c") })
	})
}
