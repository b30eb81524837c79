package runner

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

const noTokenEnv = "none"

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
	object.Placed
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
	// Rivals has a slot for each main container that registers, if several do. None of them is then chosen.
	Rivals []Slot
	// Invalid says what is wrong with the token-env annotation.
	Invalid error
}

func (w *Workload) findRegistration() Registration {
	if w.Flavor.IsARC() {
		return Registration{Need: NeedsNone}
	}
	if text, ok := w.Annotations.Get(object.TokenEnvAnnotation); ok {
		return w.namedSlot(text)
	}
	found := w.readRegistration()
	if found.Need == NeedsToken && !found.Slot.Init && len(w.roles) > 1 {
		if rivals := w.mainSlots(); len(rivals) > 1 {
			return Registration{Need: NeedsToken, Rivals: rivals}
		}
	}
	return found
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

// readRegistration never goes by a variable's name while there is better
// evidence: RUNNER_TOKEN is as often a secret that must not be replaced.
func (w *Workload) readRegistration() Registration {
	if slices.ContainsFunc(w.roles, role.bringsIdentity) {
		return Registration{Need: NeedsNone}
	}
	for i := range w.roles {
		if r := &w.roles[i]; r.does(verbRegister) {
			return w.registrationBy(r)
		}
	}
	if slot := w.entrypointSlot(true); slot.Found() {
		return Registration{Need: NeedsToken, Slot: slot}
	}
	if w.hasConnection() {
		return Registration{Need: NeedsNone}
	}
	if named := w.slotsNamedForIt(); len(named) == 1 {
		return Registration{Need: NeedsToken, Slot: named[0]}
	} else if len(named) > 1 {
		return Registration{Need: NeedsToken}
	}
	if w.hasReadyMadeState() || w.fetchesOwnToken() || w.onlyServesFromConfig() {
		return Registration{Need: NeedsNone}
	}
	if slot := w.entrypointSlot(false); slot.Found() {
		return Registration{Need: NeedsToken, Slot: slot}
	}
	return Registration{}
}

// registrationBy follows a register command's token back to the container's environment.
func (w *Workload) registrationBy(r *role) Registration {
	name, found := r.registerEnv()
	switch {
	case !r.Sets(name) && w.fetchesOwnToken():
		return Registration{Need: NeedsNone}
	case !found:
		return Registration{Need: NeedsToken}
	}
	return Registration{Need: NeedsToken, Slot: Slot{Placed: r.Placed, Env: name}}
}
