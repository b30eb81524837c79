// Package facts holds what the rules read, as data. The policy fills it in from the sources.
package facts

import (
	"cmp"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// Kinds is a set of kinds of fact.
type Kinds uint32

// The kinds of fact, beyond the object itself.
const (
	Values     Kinds = 1 << iota // the final values of its annotations and namespace, which a file may leave open
	Config                       // the configured forges and grants
	Forge                        // the forge's answer about the scope
	Versions                     // GitHub's dates for the runner's version
	Claims                       // the access modes of the claims that it mounts
	Volumes                      // the volumes that earlier claims left behind
	ClaimUsers                   // the workloads that make or mount a new claim
	Status                       // its status, and its pods and other children
	Logs                         // why those pods fail
	Keys                         // whether their keys in the token Secret hold a token
	Refusals                     // why a pod that it wants cannot be created
	Evictions                    // the evictions of pods that are gone
	Listener                     // a scale set's listener pod
	Records                      // the forge's records of the runners in its scope
	Stale                        // which of those records its vanished pods left, and hold no job
	Elsewhere                    // the other scope in which it is registered
	Queue                        // the jobs that wait in its scope
	Stranded                     // what became of a released volume's claim
	Belongings                   // the claims and Secrets that it would leave behind
	Scaling                      // the autoscaler that sets its replicas
	Scripts                      // what its ConfigMaps, and the key names of its Secrets, say about its token and state
)

// FromRecords are the kinds of fact that come from the forge's lists of runners and jobs.
const FromRecords = Records | Stale | Elsewhere | Queue

// Subject is a workload, claim or volume, with the facts that were gathered about it.
type Subject struct {
	*runner.Workload                 // nil for a volume
	Volume           *StrandedVolume // nil for anything else

	Input Input // nil unless the object was read from a file
	// NamespaceIsAssumed is set if neither the files nor the user gave its namespace.
	NamespaceIsAssumed bool
	// WithFiles is set if the workload was read together with its ConfigMaps and Secrets.
	WithFiles bool
	// Unrecognised is set for a runner that only its ConfigMaps and Secrets show to be one.
	Unrecognised bool

	Now    time.Time
	Exists bool // the cluster already has the object
	// Absent are the kinds of fact that this caller has no source for.
	Absent Kinds
	gaps   []gap

	Config  *config.Config // empty, but not nil, if it is absent
	Binding Binding
	// Exceptions are those that take effect, and BadExceptions those that do not.
	Exceptions    []Exception
	BadExceptions []BadException
	// PreflightCA is the forge's private CA, as PEM, for a pod that is to get the preflight container.
	PreflightCA string
	// KeyError says why a new pod's key could not be written.
	KeyError error

	Answer      *Answer // nil if the forge was not asked
	Deprecation scope.Deprecation
	// AccessModes has an entry for each mounted claim that exists.
	AccessModes  map[string][]corev1.PersistentVolumeAccessMode
	Predecessors []Predecessor
	// MorePredecessors counts those that were left out, to bound the reads and the message.
	MorePredecessors int
	ClaimUsers       Users
	Autoscaler       *object.Autoscaler
	// SuggestedTokenEnv is the value for the token-env annotation, if its scripts make that certain.
	SuggestedTokenEnv string
	// FilesMoveState is set if a script or config file in a ConfigMap keeps its state file off the shared volume.
	FilesMoveState bool
	Learned
	Live // empty unless the object was read from a cluster
}

// gap records that a source gave no answer.
type gap struct {
	kinds Kinds
	cause error
}

// MarkUnknown records that facts could not be had. The cause's text is a clause that is safe to print.
func (s *Subject) MarkUnknown(kinds Kinds, cause error) {
	s.gaps = append(s.gaps, gap{kinds, cause})
}

// WhyUnknown joins the causes for which any of the kinds could not be had.
func (s *Subject) WhyUnknown(among Kinds) (causes error) {
	for _, g := range s.gaps {
		if g.kinds&among != 0 {
			causes = errors.Join(causes, g.cause)
		}
	}
	return causes
}

// Unknown returns those of the kinds that could not be had, and the first reason.
func (s *Subject) Unknown(among Kinds) (unknown Kinds, reason string) {
	for _, g := range s.gaps {
		if g.kinds&among != 0 {
			unknown, reason = unknown|g.kinds&among, cmp.Or(reason, g.cause.Error())
		}
	}
	return unknown, reason
}

// Lacks reports whether any of the kinds could not be had.
func (s *Subject) Lacks(kinds Kinds) bool {
	unknown, _ := s.Unknown(kinds)
	return unknown != 0
}

// Reference identifies the subject.
func (s *Subject) Reference() corev1.ObjectReference {
	if s.Volume != nil {
		return s.Volume.Reference()
	}
	return s.Workload.Reference()
}

// IsRunner reports whether the subject is a workload that runs CI jobs.
func (s *Subject) IsRunner() bool { return s.Workload != nil && s.Workload.IsRunner() }

// Answer is what the forge said about the scope. Err is scope.ErrMissing if the scope does not exist.
type Answer struct {
	scope.Info
	Err error
}

// ScopeMissing reports whether the forge says that the scope does not exist.
func (s *Subject) ScopeMissing() bool {
	return s.Answer != nil && errors.Is(s.Answer.Err, scope.ErrMissing)
}

// ScopeVisible reports whether the scope exists, under a name that the namespace is granted.
func (s *Subject) ScopeVisible() bool {
	return s.Answer != nil && s.Answer.Err == nil && !s.MovedOutOfGrants()
}

// MovedOutOfGrants reports whether the scope now has a name that the namespace may not use, or be shown.
func (s *Subject) MovedOutOfGrants() bool {
	return s.Answer != nil && s.Answer.Err == nil && !s.Binding.Forge.Allows(s.Metadata.Namespace, s.Answer.Canonical)
}

// HasNoForges reports whether runnergate is configured for its volume rules alone.
func (s *Subject) HasNoForges() bool { return s.Absent&Config == 0 && len(s.Config.Directory) == 0 }

// WantsToken reports whether the subject's pods ask for a token that they may have.
func (s *Subject) WantsToken() bool {
	return s.Binding.Declared && s.Binding.Granted && s.Registration.Slot.Found()
}
