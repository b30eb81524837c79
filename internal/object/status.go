package object

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/utils/ptr"
)

// Stored is an object as a cluster holds it.
type Stored struct {
	Object
	Status Status `json:"status"`
}

// Status is the union of the kinds' statuses.
type Status struct {
	Phase      string      `json:"phase"`
	Conditions []Condition `json:"conditions"`

	ObservedGeneration int64  `json:"observedGeneration"`
	Replicas           int32  `json:"replicas"`
	UpdatedReplicas    int32  `json:"updatedReplicas"`
	ReadyReplicas      int32  `json:"readyReplicas"`
	AvailableReplicas  int32  `json:"availableReplicas"`
	CurrentRevision    string `json:"currentRevision"`
	UpdateRevision     string `json:"updateRevision"`

	// DaemonSet.
	DesiredScheduled int32 `json:"desiredNumberScheduled"`
	CurrentScheduled int32 `json:"currentNumberScheduled"`
	UpdatedScheduled int32 `json:"updatedNumberScheduled"`
	NumberReady      int32 `json:"numberReady"`
	NumberAvailable  int32 `json:"numberAvailable"`

	// Pod.
	Containers     []ContainerStatus `json:"containerStatuses"`
	InitContainers []ContainerStatus `json:"initContainerStatuses"`

	// Pod and EphemeralRunner.
	Message string `json:"message"`
	// Failures has an entry for each failed pod. Its values differ between versions of ARC.
	Failures     map[string]Unread `json:"failures"`
	Reason       string            `json:"reason"`
	JobID        string            `json:"jobId"`
	JobRequestID int64             `json:"jobRequestId"`
}

// Condition is a status condition.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Since   time.Time `json:"lastTransitionTime"`
}

// ContainerStatus is how one container is doing.
type ContainerStatus struct {
	Name      string         `json:"name"`
	Init      bool           `json:"-"` // it is an init container, which ends before the pod starts
	Ready     bool           `json:"ready"`
	Restarts  int32          `json:"restartCount"`
	State     ContainerState `json:"state"`
	LastState ContainerState `json:"lastState"`
}

// ContainerState has at most one of its fields set.
type ContainerState struct {
	Waiting *struct {
		Reason  string `json:"reason"`
		Message string `json:"message"`
	} `json:"waiting"`
	Running *struct {
		StartedAt time.Time `json:"startedAt"`
	} `json:"running"`
	Terminated *Termination `json:"terminated"`
}

// Termination is how a container ended. Its message may be log text: match it, never show it.
type Termination struct {
	ExitCode   int32     `json:"exitCode"`
	Reason     string    `json:"reason"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	Message    string    `json:"message"`
}

// Condition returns the condition of a type, or the zero Condition.
func (s *Status) Condition(name string) Condition {
	if i := slices.IndexFunc(s.Conditions, func(c Condition) bool { return c.Type == name }); i >= 0 {
		return s.Conditions[i]
	}
	return Condition{}
}

// Holds reports whether a condition is True.
func (s *Status) Holds(name string) bool { return s.Condition(name).Status == "True" }

// Finished reports whether a Pod or Job has run to its end.
func (s *Stored) Finished() bool {
	return s.Kind == KindPod && s.Status.Phase == "Succeeded" ||
		s.Kind == KindJob && (s.Status.Holds("Complete") || s.Status.Holds("Failed"))
}

// Readiness is how many of a workload's replicas are ready.
type Readiness struct {
	Have, Want int32
	// Ready means that the current generation is observed, and that updated,
	// ready, available and total replicas all equal the desired count.
	Ready bool
}

// Readiness returns nil for kinds that have no desired count.
func (o *Object) Readiness(st *Status) *Readiness {
	observed := st.ObservedGeneration >= o.Metadata.Generation
	of := func(observed bool, want, have int32, others ...int32) *Readiness {
		differs := func(count int32) bool { return count != want }
		return &Readiness{Have: have, Want: want, Ready: observed && have == want && !slices.ContainsFunc(others, differs)}
	}
	switch want := ptr.Deref(o.Spec.Replicas, 1); o.Kind {
	case KindDeployment, KindStatefulSet:
		return of(observed, want, st.ReadyReplicas, st.UpdatedReplicas, st.AvailableReplicas, st.Replicas)
	case KindReplicaSet:
		return of(observed, want, st.ReadyReplicas, st.AvailableReplicas, st.Replicas)
	case KindDaemonSet:
		return of(observed, st.DesiredScheduled, st.NumberReady, st.UpdatedScheduled, st.NumberAvailable, st.CurrentScheduled)
	case "RunnerDeployment", "RunnerSet": // ARC records no observed generation
		return of(true, want, st.ReadyReplicas, st.UpdatedReplicas, st.AvailableReplicas, st.Replicas)
	case KindPod:
		if st.Holds("Ready") {
			return of(true, 1, 1)
		}
		return of(true, 1, 0)
	}
	return nil
}

// Completed reports whether the container has ended with exit code 0, and has not been restarted.
func (c ContainerStatus) Completed() bool {
	return c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
}

// LastEnd returns how the container's last run ended, or nil if none has.
func (c ContainerStatus) LastEnd() *Termination {
	return cmp.Or(c.State.Terminated, c.LastState.Terminated)
}
