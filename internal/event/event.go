// Package event tells people about findings through Kubernetes Events.
package event

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
)

const maxNoteBytes = 1024 // the API server refuses more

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
	r.record(about, corev1.EventTypeWarning, ruleID, message)
}

// Normal records that something was fixed or has ended.
func (r *Recorder) Normal(about corev1.ObjectReference, ruleID, message string) {
	r.record(about, corev1.EventTypeNormal, ruleID, message)
}

func (r *Recorder) record(about corev1.ObjectReference, eventType, ruleID, message string) {
	note := ruleID + ": " + message
	if len(note) > maxNoteBytes {
		note = strings.ToValidUTF8(note[:maxNoteBytes-len("...")], "") + "..."
	}
	r.events.Eventf(&about, nil, eventType, reason(ruleID), r.action, "%s", note)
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
