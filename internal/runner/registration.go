package runner

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// Need is what a runner wants of a registration token.
type Need uint8

// The needs.
const (
	NeedUnclear Need = iota // nothing in the pod shows how it gets an identity
	NeedsToken              // it registers with one
	NeedsNone               // it brings its own identity, or says token-env: none
)

// Registration is how a runner gets its identity.
type Registration struct {
	Need Need
	Slot Slot // may be missing even when a token is needed
	// Ambiguous has a slot for each main container that registers, if several do. None of them is then chosen.
	Ambiguous []Slot
	// Reason is a clause, safe to print, that says what is uncertain. With NeedsNone, the
	// runner's own identity is only inferred. With a slot, nothing shows that the image reads
	// that variable. Otherwise it says why no slot was found. It is empty if all is plain.
	Reason string
	// Invalid says what is wrong with the token-env annotation.
	Invalid error

	tokenInFile bool
}

func (a *analysis) findRegistration() Registration {
	if a.Flavor.IsARC() {
		return needsNone("")
	}
	if text, ok := a.Annotations.Get(object.TokenEnvAnnotation); ok {
		return a.annotatedSlot(text)
	}
	own := a.ownContainers()
	found := a.readRegistration(own)
	if several := a.runners.where((*container).isRegisteringMain); len(several) > 1 &&
		found.Need == NeedsToken && !found.Slot.Init {
		return ambiguous(several)
	}
	// A script that may have been misread is no ground for a denial.
	invalid := own.first(func(c *container) bool { return c.Invalid })
	if invalid != nil && found.Need != NeedsNone && !found.Slot.Found() {
		return needsNone(clause("the script of container %s is not valid shell, so it was read only in part", invalid.Name))
	}
	return found
}

func needsNone(reason string) Registration { return Registration{Need: NeedsNone, Reason: reason} }

func ambiguous(several containers) Registration {
	found := Registration{Need: NeedsToken}
	found.Reason = fmt.Sprintf("%d containers register, and only one can be given the token", len(several))
	for _, c := range several {
		name := c.entrypointEnv()
		if c.does(verbRegister) {
			name, _ = c.registerEnv()
		}
		found.Ambiguous = append(found.Ambiguous, Slot{Placed: c.Placed, Env: cmp.Or(name, "VARIABLE")})
	}
	return found
}

var variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

func (w *Workload) annotatedSlot(text string) Registration {
	if strings.EqualFold(text, "none") {
		return needsNone("")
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

// readRegistration never goes by a variable's name while there is better
// evidence: RUNNER_TOKEN is as often a secret that must not be replaced.
func (a *analysis) readRegistration(own containers) Registration {
	for _, c := range a.runners {
		if found, reason := c.ownIdentity(); found {
			return needsNone(cmp.Or(reason, a.secondRunner(c)))
		}
	}
	if c := a.runners.first(func(c *container) bool { return c.does(verbRegister) }); c != nil {
		return a.registrationBy(c, own)
	}
	if given := a.entrypointSlot(false); given.Slot.Found() {
		return given
	}
	if a.Flavor.isAct() && own.first((*container).hasConnection) != nil {
		return needsNone("")
	}
	if named, ok := own.namedSlot(); ok {
		return named
	}
	if own.first((*container).fetchesToken) != nil {
		return needsNone("")
	}
	if found, reason := a.readyMadeState(own); found {
		return needsNone(reason)
	}
	if added := a.entrypointSlot(true); added.Slot.Found() {
		return added
	}
	return a.withoutSlot(own)
}

// withoutSlot lets the runner's sidecars count, now that they cannot cost it a token.
func (a *analysis) withoutSlot(own containers) Registration {
	if reason := a.sidecarIdentity(own); reason != "" {
		return needsNone(reason)
	}
	if named, ok := a.all.writingTo(own).namedSlot(); ok {
		return named
	}
	if a.startsFromConfig(own) {
		return needsNone("nothing registers the runner, so its config file is taken to hold its uuid and token")
	}
	var reason string
	for _, c := range own {
		if reason = cmp.Or(reason, c.whyUnread()); reason == "" && c.credentialSecret() != "" {
			reason = clause("the Secret %s in envFrom may hold a personal access token or an App", c.credentialSecret())
		}
	}
	return Registration{Reason: cmp.Or(reason, "the pod does not show which variable takes the registration token")}
}

// secondRunner gives a reason if one runner has its own identity, and another in the pod is left without a token.
func (a *analysis) secondRunner(first *container) string {
	for _, c := range a.runners {
		if found, _ := c.ownIdentity(); !found && !first.Init && c.isRegisteringMain() {
			return clause("container %s has its own identity, and the scope may not be for container %s", first.Name, c.Name)
		}
	}
	return ""
}

// registrationBy follows a register command's token back to the container's environment.
func (a *analysis) registrationBy(c *container, own containers) Registration {
	name, fromFile := c.registerEnv()
	switch {
	case c.fetchesToken() && (!c.Sets(name) || c.Invalid), name == "" && own.first((*container).fetchesToken) != nil:
		return needsNone("")
	case name != "":
		chosen := c.tokenIn(name, c.Invalid)
		if other := c.otherRegisterEnv(name); other != "" {
			chosen.Reason = clause("container %s registers with both %s and %s, and only the first is given the token",
				c.Name, name, other)
		}
		return chosen
	case a.sidecarIdentity(own) != "":
		return needsNone(a.sidecarIdentity(own))
	case fromFile:
		reason := clause("container %s reads its token from a file", c.Name)
		return Registration{Need: NeedsToken, Reason: reason, tokenInFile: true}
	}
	return Registration{Need: NeedsToken, Reason: clause("container %s does not take its token from a variable", c.Name)}
}

// clause fills a format with names from the manifest, quoted and cut to the length of the longest valid name.
func clause(format string, names ...string) string {
	quoted := make([]any, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%.253q", name)
	}
	return fmt.Sprintf(format, quoted...)
}
