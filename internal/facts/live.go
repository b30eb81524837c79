package facts

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
)

// Live is what a cluster shows about a workload that is already there.
type Live struct {
	Status *object.Status
	// Manager names what applies or owns the object, such as "Flux Kustomization ci".
	Manager          string
	Pods             []*Pod // newest first
	EphemeralRunners []*object.Stored
	Belongings       []Belonging
}

// Belonging is a claim, Secret or ExternalSecret that a runner would leave behind.
type Belonging struct {
	corev1.ObjectReference
	Doubt string // why it may not be the runner's alone; empty if it is
}

// Pod is one of a runner's pods.
type Pod struct {
	Reference   corev1.ObjectReference
	Created     time.Time
	Ready       bool
	Since       time.Time // when it last became Ready, or stopped being Ready
	Unscheduled bool
	Started     bool // some container has run, so its volumes were mounted
	Failed      bool // no container will run again
	// Disposable is set if a controller would replace the pod, and no claim would be deleted with it.
	Disposable bool
	// Containers has the status of the containers that run or register the runner.
	Containers []object.ContainerStatus
	// Waiting is the reason that any of its containers gives for not running.
	Waiting string

	Scope        string    // as its annotation declares it
	Keys         []string  // the keys of the token Secret that it refers to
	HasToken     bool      // the container that registers is running, or has finished
	KeyProblem   string    // why its key holds no token
	TokenExpires time.Time // of the token that legacy ARC wrote into it
	Cause        Cause
}

// Cause is why a runner's container fails, as its log shows.
type Cause uint8

// The causes.
const (
	NoCause Cause = iota
	DeadIdentity
	RejectedToken
	OldVersion
	ForgeUnreachable // which hides any other cause
)

// RunningSince returns when the pod's runner last started, or zero if it is not running.
func (p *Pod) RunningSince() (latest time.Time) {
	for _, c := range p.Containers {
		if running := c.State.Running; running != nil && running.StartedAt.After(latest) {
			latest = running.StartedAt
		}
	}
	return latest
}

// Running reports whether the pod's runner is running, and so may hold a job.
func (p *Pod) Running() bool { return !p.RunningSince().IsZero() }

// RunningBefore reports whether the pod's runner has been running since before a time.
func (p *Pod) RunningBefore(then time.Time) bool {
	const rounding = 2 * time.Second // both the forge and the kubelet give whole seconds
	return p.Running() && p.RunningSince().Add(rounding).Before(then)
}

// PodsWhere returns the pods that pass a test, newest first.
func (l *Live) PodsWhere(test func(*Pod) bool) []*Pod {
	return slices.DeleteFunc(slices.Clone(l.Pods), func(p *Pod) bool { return !test(p) })
}

// DescribePods names the first pod and counts the rest.
func DescribePods(pods []*Pod) string {
	name := "pod " + phrase.Word(pods[0].Reference.Name)
	if len(pods) > 1 {
		return name + " (and " + phrase.Count(len(pods)-1, "other") + ")"
	}
	return name
}

// RecoveryTime is how long a restarted container must stay up to count as recovered.
const RecoveryTime = 90 * time.Second

// ErrJustRestarted says why a running container is not known to be healthy.
var ErrJustRestarted = errors.New("it has only just restarted")

// IsCrash reports whether a run of a runner's container, which may be nil, ended in failure.
// GitHub's run.sh exits 0 on a fatal error, so there a restart is the only sign.
func (s *Subject) IsCrash(c object.ContainerStatus, end *object.Termination) bool {
	return end != nil && (end.ExitCode != 0 || s.Flavor.ForGitHub() && c.Restarts > 0)
}

// JustRestarted reports whether a running container may only be between two crashes.
func (s *Subject) JustRestarted(c object.ContainerStatus) bool {
	running := c.State.Running
	return running != nil && s.IsCrash(c, c.LastState.Terminated) && s.Now.Sub(running.StartedAt) < RecoveryTime
}
