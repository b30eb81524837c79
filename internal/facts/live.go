package facts

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/scope"
)

// Live is what a cluster shows about a workload that is already there.
type Live struct {
	Status *object.Status
	// Manager names what applies or owns the object, such as "Flux Kustomization ci".
	Manager string
	// LastChange is when the object or any of its children was last created, deleted or finished.
	LastChange time.Time

	Pods             []*Pod // newest first
	StoppingPods     int    // being deleted, and within their grace period
	Stuck            []*Pod // being deleted, and not finishing a job
	Replaced         []*Pod // rejected, evicted or shut down by the kubelet; newest first
	Jobs             []Job  // newest first
	EphemeralRunners []*object.Stored
	// Controllers are the object itself and those of its children that make pods or hold ARC's finalizers.
	Controllers []corev1.ObjectReference
	Kills       []Kill

	// Refusal is what the API server said when a missing pod was last to be created.
	Refusal string
	// Listener is a scale set's listener pod. It is nil if there is none.
	Listener *Pod
	// WantsCleanup is set if the user asks for the clean-up list, although the scope is not known to be gone.
	WantsCleanup bool
	Belongings   []Belonging
}

// Job is one of a runner's Jobs, or the runner itself.
type Job struct {
	Reference                   corev1.ObjectReference
	Created                     time.Time
	Suspended, Finished, Failed bool
	Reason                      string // why it failed
}

// Kill is an eviction or, if it names a container, an OOM kill.
type Kill struct {
	Pod, Container string
	Message        string // the kubelet's reason for an eviction
	At             time.Time
}

// Belonging is a claim, Secret or ExternalSecret that a runner would leave behind.
type Belonging struct {
	corev1.ObjectReference
	Doubt string // why it may not be the runner's alone; empty if it is
}

// Pod is one of a runner's pods.
type Pod struct {
	Reference         corev1.ObjectReference
	Created           time.Time
	Since             time.Time // when it last became Ready, or stopped being Ready
	Ready             bool
	Unscheduled       bool
	Started           bool // some container has run, so its volumes were mounted
	Failed, Succeeded bool // no container will run again
	Node              string
	NodeLost          bool   // its node has stopped reporting
	Revision          string // of the StatefulSet's template
	// Deleted is the end of its grace period, if it is being deleted.
	Deleted time.Time
	// Sidecar names a running container, other than the runner, that keeps the pod from finishing.
	Sidecar string
	// DeadSidecar is set if a container has failed for good while the runner goes on running.
	DeadSidecar bool
	// Disposable is set if a controller would replace the pod, and no claim would be deleted with it.
	Disposable bool
	// EarlierScope is set if the pod was made from an earlier template, which named another scope or forge,
	// or declared no scope.
	EarlierScope bool
	HasToken     bool // the container that registers is running, or has finished
	Cause        Cause
	// Containers has the status of the containers that run or register the runner.
	Containers []object.ContainerStatus
	// Others has that of the other containers, if they are not Ready or have restarted.
	Others []object.ContainerStatus
	// Waiting is the reason that any of its containers gives for not running.
	Waiting string
	// Reason and Message are what the scheduler or the kubelet says about the whole pod.
	Reason, Message string

	// ForgeStatus is empty, and RecordID is 0, unless the forge's records show them beyond doubt.
	ForgeStatus scope.RunnerStatus
	RecordID    int64
	RecordName  string

	Key          string    // of the token Secret, if its token is from there
	KeyProblem   string    // why its key holds no token
	TokenExpires time.Time // of the token that legacy ARC wrote into it
}

// TokenRefs are one pod's references to the token Secret. The leader keeps them for every pod that declares a scope.
type TokenRefs struct {
	Scope string   // as its annotation declares it
	Keys  []string // the keys of the token Secret that it refers to
	Ready bool
}

// Cause is what a runner's log shows about it.
type Cause uint8

// The causes.
const (
	NoCause Cause = iota
	RanJob        // its last act was to run a job, so an exit is no failure
	DeadIdentity
	RejectedToken
	OldVersion
	AlreadyConfigured // it finds the configuration of its last run, and does not register again
	NoSession         // GitHub has no registration for it, or has given its session to another runner
	FetchFails        // the forge answers its requests for a job with an error
	ForgeUnreachable  // which hides any other cause
	ScaleSetGone      // GitHub no longer knows a listener's scale set
)

// AllContainers returns the statuses in Containers and Others.
func (p *Pod) AllContainers() []object.ContainerStatus { return slices.Concat(p.Containers, p.Others) }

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
