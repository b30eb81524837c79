// Package event reports findings as Kubernetes Events.
package event

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"

	"runnergate.io/runnergate/internal/phrase"
)

// MaxNoteBytes is the longest note that the API server takes.
const MaxNoteBytes = 1024

// Recorder writes Events whose note starts with a rule ID.
type Recorder struct {
	events events.EventRecorder
	action string
}

// NewRecorder returns a Recorder for one activity, such as "Admit" or "Watch".
func NewRecorder(recorder events.EventRecorder, action string) *Recorder {
	return &Recorder{events: recorder, action: action}
}

// Warning records that something is wrong with an object.
func (r *Recorder) Warning(about corev1.ObjectReference, ruleID, message string) {
	r.record(about, nil, corev1.EventTypeWarning, ruleID, message)
}

// Normal records that a finding has ended.
func (r *Recorder) Normal(about corev1.ObjectReference, ruleID, message string) {
	r.record(about, nil, corev1.EventTypeNormal, ruleID, message)
}

// Repaired records what was done to an object's child. Naming the child keeps each repair an Event of its own.
func (r *Recorder) Repaired(about, child corev1.ObjectReference, repair, message string) {
	r.record(about, &child, corev1.EventTypeNormal, repair, message)
}

func (r *Recorder) record(about corev1.ObjectReference, related runtime.Object, eventType, ruleID, message string) {
	note := ruleID + ": " + message
	if len(note) > MaxNoteBytes {
		note = phrase.Truncate(note, MaxNoteBytes-len("..."))
	}
	r.events.Eventf(&about, related, eventType, reason(ruleID), r.action, "%s", note)
}

// reason turns scope-missing into ScopeMissing. The recorder folds Events with
// one reason into a series, so each rule needs its own.
func reason(ruleID string) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(ruleID, func(r rune) bool { return r == '-' }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}
