package rule

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// Subject is an object and everything that was found out about it.
type Subject struct {
	*runner.Workload
	Now time.Time

	Directory scope.Directory
	Preflight Preflight
	Binding   Binding
	// TokensOff is set if registration-token is overridden, so that new pods get neither token nor preflight.
	TokensOff bool

	// Absent are the sources that this caller does not have. Unknown are those
	// that it has, but that gave no answer.
	Absent, Unknown Facts

	// KeyError says why a new pod's key could not be written.
	KeyError error

	Answer      *Answer // nil if the forge was not asked
	Deprecation scope.Deprecation
	// AccessModes has an entry for each mounted claim that exists.
	AccessModes  map[string][]corev1.PersistentVolumeAccessMode
	Predecessors []Predecessor
	// MorePredecessors counts those that were left out to bound the reads and the message.
	MorePredecessors int
	ClaimUsers       ClaimUsers
	// Exists is set if the cluster already has the object.
	Exists bool

	Live *Live // nil unless the object was read from a cluster
}

// Preflight is what the preflight init container is made from.
type Preflight struct {
	Image string
	CA    string // PEM, of the subject's forge
}

// Answer is what the forge said about the scope.
type Answer struct {
	scope.Info
	Err error
}

func (a *Answer) exists() bool  { return a != nil && a.Err == nil }
func (a *Answer) missing() bool { return a != nil && errors.Is(a.Err, scope.ErrMissing) }

// Unknown reports whether the forge was asked and did not say.
func (a *Answer) Unknown() bool { return a != nil && a.Err != nil && !a.missing() }

// movedOutOfGrants reports whether the scope now has a name that the namespace
// may not use. That name must then not be shown, nor anything about it.
func (s *Subject) movedOutOfGrants() bool {
	return s.Answer.exists() && !s.Binding.Forge.Allows(s.Metadata.Namespace, s.Answer.Canonical)
}

// Visible reports whether the scope exists and the namespace may know about it.
func (s *Subject) Visible() bool { return s.Answer.exists() && !s.movedOutOfGrants() }

// hasNoForges reports whether runnergate is used for its volume rules alone.
func (s *Subject) hasNoForges() bool { return s.Absent&Config == 0 && len(s.Directory) == 0 }
