package adopt

import (
	"maps"
	"path"
	"regexp"
	"slices"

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
	mayMove := func(c object.Placed) bool { return w.mayMoveState(c, file) }
	if slices.ContainsFunc(w.detailed.RunnerContainers(), mayMove) {
		w.notes = append(w.notes, "Its config file or script may keep .runner elsewhere than "+phrase.Line(file)+
			". Give the path in "+object.StateFileAnnotation+", and a dead identity will be replaced.")
		return
	}
	w.annotate(object.StateFileAnnotation, file)
}

// statePlace matches a script's change of directory, and a config file's runner.file.
var statePlace = regexp.MustCompile(`(?m)(?:\bcd|^\s*file:)[ \t]+["']?([^\s"';&]+)`)

// mayMoveState reports whether the container has a config file that cannot be read, or a text that names another place.
func (w *workload) mayMoveState(c object.Placed, file string) bool {
	var mounted []string
	for _, v := range w.Pod.Volumes {
		for _, source := range v.ConfigMaps() {
			if c.Uses(v.Name) {
				mounted = slices.AppendSeq(mounted, maps.Values(w.files.ConfigMap(source.Name)))
			}
		}
	}
	for _, text := range slices.Concat(c.Command, c.Args, mounted) {
		for _, match := range statePlace.FindAllStringSubmatch(text, -1) {
			if !slices.Contains([]string{file, path.Dir(file), path.Base(file)}, path.Clean(match[1])) {
				return true
			}
		}
	}
	return c.Sets("CONFIG_FILE") && len(mounted) == 0 || c.Sets("GITEA_RUNNER_FILE")
}
