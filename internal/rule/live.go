package rule

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/runner"
)

// Live is what a cluster shows about an object that is already there.
type Live struct {
	Status *runner.Status
	// Manager names what applies or owns the object, such as "Flux Kustomization ci".
	Manager string
	Pods    []*Pod // newest first
	// EphemeralRunners are those of a scale set.
	EphemeralRunners []*runner.Stored

	// Belongings are the claims, Secrets and ExternalSecrets that the runner would leave behind.
	Belongings        []Belonging
	BelongingsUnknown bool

	Stranded *Stranded // set when the subject is a volume
}

// Belonging is an object that a runner uses.
type Belonging struct {
	corev1.ObjectReference
	Doubt string // why it may not be the runner's alone; empty if it is
}

// Pod is one of a live runner's pods.
type Pod struct {
	Reference   corev1.ObjectReference
	Created     time.Time
	Ready       bool
	Since       time.Time // when it last became Ready, or ceased to be
	Unscheduled bool
	Started     bool // some container has run, so its volumes were mounted
	Failed      bool // for good: no container will run again
	// Disposable is set if a controller would replace the pod, and no claim would go with it.
	Disposable bool
	// Containers has the status of the containers that run or register the runner.
	Containers []runner.ContainerStatus
	// Waiting is the reason that any of its containers gives for not running.
	Waiting string

	Key          string    // its key in the token Secret, if it refers to one
	HasToken     bool      // the container that registers is running, or has done its work
	KeyProblem   string    // why that key holds no token
	TokenExpires time.Time // of the token that legacy ARC wrote into it
	Cause        Cause
}

// Cause is why a runner's container fails.
type Cause uint8

// The causes that a log can show.
const (
	NoCause Cause = iota
	DeadIdentity
	RejectedToken
	OldVersion
	ForgeAway // which hides any other cause
)

var logSigns = []struct {
	text  string
	cause Cause
}{
	{"unregistered runner", DeadIdentity},
	{"runner registration has been deleted from the server", DeadIdentity},
	{"runner no longer exists on the server", DeadIdentity},
	{"registration token not found", RejectedToken},
	{"registration token has been invalidated", RejectedToken},
	{"runner token not found", RejectedToken},
	{"missing runner token", RejectedToken},
	{"token is empty", RejectedToken},
	{"Http response code: NotFound from 'POST", RejectedToken},
	{"Http response code: Unauthorized from 'POST", RejectedToken},
	{"is deprecated and cannot receive messages", OldVersion},
	{"unavailable: ", ForgeAway},
	// A runner that got this far has overcome whatever came before.
	{"Runner registered successfully", NoCause},
	{"declare successfully", NoCause},
	{"declared successfully", NoCause},
	{"Listening for Jobs", NoCause},
}

// CauseIn returns the last known cause in a log. Nothing else of the log is kept.
func CauseIn(log string) Cause {
	cause, latest := NoCause, -1
	for _, sign := range logSigns {
		if at := strings.LastIndex(log, sign.text); at > latest {
			cause, latest = sign.cause, at
		}
	}
	return cause
}

// Completed reports whether a container has ended well and stays ended.
func Completed(c runner.ContainerStatus) bool {
	return c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
}

// clockSlack covers the whole seconds in which both the forge and the kubelet give times.
const clockSlack = 2 * time.Second

// RunningBefore reports whether the pod's runner has been up since before a time.
func (p *Pod) RunningBefore(then time.Time) bool {
	return p.running() && p.runningSince().Add(clockSlack).Before(then)
}

func (p *Pod) running() bool { return !p.runningSince().IsZero() }

// runningSince returns when the pod's runner last started, or zero if it is not running.
func (p *Pod) runningSince() (latest time.Time) {
	for _, c := range p.Containers {
		if running := c.State.Running; running != nil && running.StartedAt.After(latest) {
			latest = running.StartedAt
		}
	}
	return latest
}

func (s *Subject) podsWhere(test func(*Pod) bool) []*Pod {
	if s.Live == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Live.Pods), func(p *Pod) bool { return !test(p) })
}

// somePods names the first pod and counts the rest.
func somePods(pods []*Pod) string {
	name := "pod " + word(pods[0].Reference.Name)
	if len(pods) > 1 {
		return name + " (and " + Count(len(pods)-1, "other") + ")"
	}
	return name
}

// disposable returns those of the pods that pass the test and may be deleted.
func (s *Subject) disposable(pods []*Pod, test func(*Pod) bool) []corev1.ObjectReference {
	if s.endsWithItsPod() || len(s.ForeignContainers()) > 0 {
		return nil
	}
	var references []corev1.ObjectReference
	for _, p := range pods {
		if p.Disposable && test(p) {
			references = append(references, p.Reference)
		}
	}
	return references
}

// endsWithItsPod reports whether deleting the pod removes the runner for good. Legacy ARC deletes a Runner with its pod.
func (s *Subject) endsWithItsPod() bool { return s.Kind == runner.KindPod || s.Kind == "Runner" }

// replacePod gives advice that ends in a new pod, with the command if a controller would make that pod.
func (s *Subject) replacePod(advice string, p *Pod) string {
	if s.endsWithItsPod() {
		return lines(advice, "Nothing would make this "+s.Kind+" again, so delete it and apply its manifest once more.")
	}
	return lines(advice, kubectl("delete", p.Reference))
}

// scopeComesFirst is the remedy for whatever else ails a runner whose scope is gone.
const scopeComesFirst = "Deal with scope-missing first: until then it has nothing to register with."

// newPodsGetToken reports whether a pod made now would be given a token that works.
func (s *Subject) newPodsGetToken() bool { return !s.TokensOff && s.WantsToken() && s.Visible() }
