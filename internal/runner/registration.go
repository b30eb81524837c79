package runner

import (
	"cmp"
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

// SecretKey returns the key of a Secret that the variable reads, if it does.
func (s Slot) SecretKey() object.SecretKey {
	if !s.Found() || !s.Sets(s.Env) {
		return object.SecretKey{}
	}
	return s.Container.Env[s.EnvIndex(s.Env)].SecretKey()
}

// String returns the form that the token-env annotation takes.
func (s Slot) String() string { return s.Name + "/" + s.Env }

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
}

func (w *analysis) findRegistration() Registration {
	if w.Flavor.IsARC() {
		return Registration{Need: NeedsNone}
	}
	if text, ok := w.Annotations.Get(object.TokenEnvAnnotation); ok {
		return w.namedSlot(text)
	}
	found := w.readRegistration()
	if found.Need == NeedsToken && !found.Slot.Init && len(w.runners) > 1 {
		if slots := w.mainSlots(); len(slots) > 1 {
			reason := fmt.Sprintf("%d containers register, and only one can be given the token", len(slots))
			return Registration{Need: NeedsToken, Ambiguous: slots, Reason: reason}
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
func (w *analysis) readRegistration() Registration {
	own := w.ownContainers()
	for _, r := range w.runners {
		if found, reason := r.ownIdentity(); found {
			return Registration{Need: NeedsNone, Reason: cmp.Or(reason, w.secondRunner(r))}
		}
	}
	if i := slices.IndexFunc(w.runners, func(r *container) bool { return r.does(verbRegister) }); i >= 0 {
		return w.registrationBy(w.runners[i], own)
	}
	if wired := w.entrypointSlot(true); wired.Slot.Found() {
		return wired
	}
	if w.Flavor.isAct() && slices.ContainsFunc(own, (*container).hasConnection) {
		return Registration{Need: NeedsNone}
	}
	if named := slotsNamedForIt(own); len(named) > 0 {
		return onlySlot(named)
	}
	if slices.ContainsFunc(own, (*container).fetchesToken) {
		return Registration{Need: NeedsNone}
	}
	if found, reason := w.readyMadeState(own); found {
		return Registration{Need: NeedsNone, Reason: reason}
	}
	if added := w.entrypointSlot(false); added.Slot.Found() {
		return added
	}
	return w.lastResort(own)
}

// lastResort lets the runner's sidecars count, now that they cannot cost it a token.
func (w *analysis) lastResort(own []*container) Registration {
	if reason := w.sidecarIdentity(own); reason != "" {
		return Registration{Need: NeedsNone, Reason: reason}
	}
	if named := slotsNamedForIt(w.sharingVolumes(w.all, own)); len(named) > 0 {
		return onlySlot(named)
	}
	if reason := w.configIdentity(own); reason != "" {
		return Registration{Need: NeedsNone, Reason: reason}
	}
	for _, r := range own {
		if reason := r.whyUnread(); reason != "" {
			return Registration{Reason: reason}
		}
		if secret := r.credentialSecret(); secret != "" {
			return Registration{Reason: clause("the Secret %s in envFrom may hold a personal access token or an App", secret)}
		}
	}
	return Registration{Reason: "the pod does not show which variable takes the registration token"}
}

func onlySlot(named []Slot) Registration {
	if len(named) > 1 {
		return Registration{Need: NeedsToken, Reason: "the names of several variables end in REGISTRATION_TOKEN"}
	}
	return Registration{Need: NeedsToken, Slot: named[0]}
}

// secondRunner gives a reason if one runner has its own identity, and another in the pod is left without a token.
func (w *analysis) secondRunner(first *container) string {
	for _, r := range w.runners {
		if found, _ := r.ownIdentity(); !found && !first.Init && !r.Init && r.surelyRegisters() {
			return clause("container %s has its own identity, and the scope may not be meant for container %s", first.Name, r.Name)
		}
	}
	return ""
}

// registrationBy follows a register command's token back to the container's environment.
func (w *analysis) registrationBy(r *container, own []*container) Registration {
	name, found := r.registerEnv()
	switch {
	case !r.Sets(name) && (r.fetchesToken() || !found && slices.ContainsFunc(own, (*container).fetchesToken)):
		return Registration{Need: NeedsNone}
	case found:
		return Registration{Need: NeedsToken, Slot: Slot{Placed: r.Placed, Env: name}}
	}
	if reason := w.sidecarIdentity(own); reason != "" {
		return Registration{Need: NeedsNone, Reason: reason}
	}
	if word, _ := r.sourceOf(r.tokenWord()); readsFile(word) {
		return Registration{Need: NeedsToken, Reason: clause("container %s reads its token from a file", r.Name)}
	}
	return Registration{Need: NeedsToken, Reason: clause("container %s does not take its token from a variable", r.Name)}
}

// clause fills a format with names from the manifest, quoted and cut to the length of the longest valid name.
func clause(format string, names ...string) string {
	quoted := make([]any, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%.253q", name)
	}
	return fmt.Sprintf(format, quoted...)
}
