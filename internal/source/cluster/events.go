package cluster

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
)

// AddRefusal implements policy.Cluster. Only a Deployment and a ReplicaSet say in their status why a pod is missing.
func (s *Snapshot) AddRefusal(ctx context.Context, subject *facts.Subject) error {
	if failure := subject.Status.Condition("ReplicaFailure"); failure.Status == "True" {
		subject.Refusal = cmp.Or(failure.Message, failure.Reason)
		return nil
	}
	if err := s.addReplaced(ctx, subject); err != nil {
		return err
	}
	if subject.Kind == object.KindDeployment || subject.Kind == object.KindReplicaSet || subject.MissingPods() == 0 {
		return nil
	}
	events, err := s.latestEvents(ctx, subject.Metadata.Namespace, "reason=FailedCreate", "the Events of runners")
	var since time.Time // an Event from before the newest pod is out of date
	if len(subject.Pods) > 0 && len(subject.Jobs) == 0 {
		since = subject.Pods[0].Created
	}
	for _, controller := range subject.Controllers {
		if e := events[controller.UID]; e != nil && !timeOf(e).Before(since) {
			subject.Refusal, since = e.Message, timeOf(e)
		}
	}
	return err
}

// rejection matches the reasons for which a kubelet rejects or evicts a pod.
var rejection = regexp.MustCompile(`^(OutOf.+|Evicted|SysctlForbidden|AppArmor|Node(Affinity|Ports|Shutdown)|` +
	`TaintToleration|PodOS.+|(UnexpectedAdmission|TopologyAffinity|SMTAlignment)Error)$`)

// addReplaced finds a StatefulSet's failed pods in Events, since it deletes each of them at once.
func (s *Snapshot) addReplaced(ctx context.Context, subject *facts.Subject) error {
	starting := func(p *facts.Pod) bool { return !p.Ready && subject.Now.Sub(p.Created) < facts.DownTime }
	if subject.Kind != object.KindStatefulSet ||
		subject.MissingPods()+subject.StoppingPods == 0 && !slices.ContainsFunc(subject.Pods, starting) {
		return nil
	}
	const podWarnings = "type=Warning,involvedObject.kind=Pod"
	events, err := s.latestEvents(ctx, subject.Metadata.Namespace, podWarnings, "the Events of runners")
	subject.Replaced = nil
	for _, e := range events {
		name := e.InvolvedObject.Name
		prefix, ordinal, ok := object.SplitOrdinal(name)
		recovered := slices.ContainsFunc(subject.Pods, func(p *facts.Pod) bool { return p.Ready && p.Reference.Name == name })
		if ok && prefix == subject.Metadata.Name+"-" && subject.HasOrdinal(ordinal) && !recovered &&
			rejection.MatchString(e.Reason) {
			subject.Replaced = append(subject.Replaced, &facts.Pod{
				Reference: e.InvolvedObject, Created: timeOf(e), Node: e.Source.Host, Reason: e.Reason, Message: e.Message,
			})
		}
	}
	sortPods(subject.Replaced)
	return err
}

// AddEvictions implements policy.Cluster. A StatefulSet deletes an evicted pod at once, which leaves only the Event.
func (s *Snapshot) AddEvictions(ctx context.Context, subject *facts.Subject) error {
	if subject.Kind != object.KindStatefulSet || len(subject.Pods) == 0 ||
		subject.Now.Sub(subject.Pods[0].Created) > time.Hour {
		return nil
	}
	events, err := s.latestEvents(ctx, subject.Metadata.Namespace, "reason=Evicted", "the Events of runners")
	for _, e := range events {
		replaced := func(p *facts.Pod) bool { return p.Reference.Name == e.InvolvedObject.Name }
		if e.Type == corev1.EventTypeWarning && slices.ContainsFunc(subject.Pods, replaced) {
			subject.Kills = append(subject.Kills, facts.Kill{Pod: e.InvolvedObject.Name, Message: e.Message, At: timeOf(e)})
		}
	}
	return err
}

// AddDeletionError implements policy.Cluster. Provisioners report such errors only in Events.
func (s *Snapshot) AddDeletionError(ctx context.Context, subject *facts.Subject) error {
	// The Events of cluster-wide objects are in the default namespace. Without them, the message only says less.
	events, _ := s.latestEvents(ctx, metav1.NamespaceDefault, "reason=VolumeFailedDelete", "the Events of volumes")
	v := subject.Volume
	v.DeletionError = cmp.Or(events[v.UID], &corev1.Event{Message: v.Failure}).Message
	return nil
}

func timeOf(e *corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time)
}

type eventsByObject = map[types.UID]*corev1.Event

// latestEvents returns each object's last Event that matches a field selector.
func (s *Snapshot) latestEvents(ctx context.Context, namespace, selector, what string) (eventsByObject, error) {
	return s.events.Get(namespace+"/"+selector, func() (eventsByObject, error) {
		latest := eventsByObject{}
		resource := corev1.SchemeGroupVersion.WithResource("events")
		err := listWhere(ctx, s.API, resource, namespace, metav1.ListOptions{FieldSelector: selector},
			func(e *corev1.Event) {
				if earlier := latest[e.InvolvedObject.UID]; earlier == nil || !timeOf(e).Before(timeOf(earlier)) {
					latest[e.InvolvedObject.UID] = e
				}
			})
		return latest, s.Note(what, err)
	})
}
