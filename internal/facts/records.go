package facts

import (
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/scope"
)

// Learned is what the forge's records have shown about a runner.
type Learned struct {
	// Elsewhere is the granted scope in which a runner is registered, if that is not the one that it names.
	Elsewhere scope.Scope
	// Records are those of its scope, without the levels above.
	Records []scope.Record
	// Stale are the records that its vanished pods registered, and that can be deleted without harm.
	Stale []scope.Record
	// Waiting are the jobs of its scope that have been queued for a long time, oldest first.
	Waiting []scope.Job
	// Offered are the labels of each runner that could take those jobs, or could be started for them.
	Offered []Offer
}

// Offer is the labels of one runner.
type Offer struct {
	Labels []string
	Online bool
}

// Unlisted is the status of a runner that its scope has no record of.
const Unlisted scope.RunnerStatus = "unlisted"

// Learn binds a runner that names no scope to the one that the forge's records show.
// That is evidence and no declaration: it never denies a request or earns a token.
func (s *Subject) Learn(forge *scope.KnownForge, name scope.Scope) {
	s.Binding = Binding{Scope: name, Field: s.AnnotationsField(), Forge: forge, Granted: true, Learned: true}
}

// CanLearn reports whether the subject is a runner whose scope only the forge can show.
func (s *Subject) CanLearn() bool { return s.IsRunner() && s.Binding.Field == "" && !s.Flavor.IsARC() }

// ScopeSource says where the scope is from: annotation, manifest, forge, or "" if there is none.
func (b *Binding) ScopeSource() string {
	switch {
	case b.Scope.IsZero():
		return ""
	case b.Declared:
		return "annotation"
	case b.Learned:
		return "forge"
	}
	return "manifest"
}

// ForgeStatus returns the worst status that the forge gives any of the runner's pods, or "".
func (l *Live) ForgeStatus() scope.RunnerStatus {
	for _, status := range []scope.RunnerStatus{Unlisted, scope.Offline, scope.Busy, scope.Online} {
		if slices.ContainsFunc(l.Pods, func(p *Pod) bool { return p.ForgeStatus == status }) {
			return status
		}
	}
	return ""
}

// PossibleForges returns the forges that a runner may be registered with.
func (s *Subject) PossibleForges() scope.Directory {
	forges := s.Config.Directory
	if name := s.ForgeName(); name != "" {
		forges = forges.Where(func(f *scope.KnownForge) bool { return strings.EqualFold(f.Name, name) })
	} else if !s.Forge.Address.IsZero() {
		forges = forges.AllAt(s.Forge.Address)
	}
	return forges.Where(func(f *scope.KnownForge) bool { return FitsFlavor(s.Workload, f) })
}
