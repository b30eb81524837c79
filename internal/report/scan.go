package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/phrase"
)

// SortForScan puts broken runners first and advice last, and notes the runners that could not be fully checked.
func (r *Report) SortForScan() {
	r.live = true
	slices.SortStableFunc(r.Runners, func(a, b Runner) int { return cmp.Compare(a.rank(), b.rank()) })
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(a.rank(), b.rank()) })
	unchecked := map[string][]string{}
	for _, runner := range r.Runners {
		if runner.unchecked != "" && !runner.broken {
			name := Name(corev1.ObjectReference{Kind: runner.Kind, Namespace: runner.Namespace, Name: runner.Name})
			unchecked[runner.unchecked] = append(unchecked[runner.unchecked], name)
		}
	}
	const maxNamed = 10
	for _, reason := range slices.Sorted(maps.Keys(unchecked)) {
		names := unchecked[reason]
		if len(names) > maxNamed {
			names = append(names[:maxNamed], strconv.Itoa(len(names)-maxNamed)+" more")
		}
		r.Notes = append(r.Notes, "Not fully checked ("+phrase.Line(reason)+"): "+phrase.List(names)+".")
	}
}

// The states of a runner, in the order in which they are listed.
const (
	stateBroken = iota
	stateUnchecked
	stateAdvised
	stateHealthy
)

func (r Runner) rank() int {
	switch {
	case r.broken:
		return stateBroken
	case r.unchecked != "":
		return stateUnchecked
	case len(r.rules) > 0:
		return stateAdvised
	}
	return stateHealthy
}

func (f Finding) rank() int {
	if f.fails() {
		return stateBroken
	}
	return stateAdvised
}

// health counts the runners by their state.
func (r *Report) health() string {
	var count [stateHealthy + 1]int
	for _, runner := range r.Runners {
		count[runner.rank()]++
	}
	text := fmt.Sprintf("%d broken, %d with only warnings", count[stateBroken], count[stateAdvised])
	if count[stateUnchecked] > 0 {
		text += fmt.Sprintf(", %d not fully checked", count[stateUnchecked])
	}
	return text + "."
}
