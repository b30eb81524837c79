package adopt

import (
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
)

// planStateFile names the state file only where nothing seems to have moved it.
func (w *workload) planStateFile(privateImage bool) {
	after := facts.Subject{Workload: w.patched()}
	file := (&facts.Subject{Workload: w.detailed}).LastingStateFile()
	if _, set := w.Annotations[object.StateFileAnnotation]; set || file == "" || !after.Registration.Slot.Found() {
		return
	}
	if _, err := after.StateMountOf(file); err != nil {
		return
	}
	if privateImage {
		w.notes = append(w.notes, "Once its pods can pull runnergate's image, set "+object.StateFileAnnotation+" to "+
			phrase.Line(file)+", and a dead identity will be replaced.")
		return
	}
	if w.detailed.StateUncertain {
		w.notes = append(w.notes, "Its config file or script may keep .runner elsewhere than "+phrase.Line(file)+
			". Give the path in "+object.StateFileAnnotation+", and a dead identity will be replaced.")
		return
	}
	w.annotate(object.StateFileAnnotation, file)
}
