package logs

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/facts"
)

// podsPerPass bounds the Ready pods whose logs one pass reads, besides those that showed a cause last time.
const podsPerPass = 100

// Rotation spreads the reading of Ready pods' logs over the watcher's passes. The zero Rotation is ready to use.
type Rotation struct {
	pass  int
	turns map[types.UID]*turn
}

type turn struct {
	lastPass int // in which the log was read; 0 for never
	hadCause bool
	due      bool
}

// Plan chooses the pods for the next pass: those that have waited longest. It forgets the pods that are gone.
func (r *Rotation) Plan(subjects []*facts.Subject) {
	r.pass++
	turns := map[types.UID]*turn{}
	var queue []*turn
	for _, s := range subjects {
		for _, pod := range s.PodsWhere(func(p *facts.Pod) bool { return p.Ready }) {
			t := cmp.Or(r.turns[pod.Reference.UID], &turn{})
			if turns[pod.Reference.UID], t.due = t, t.hadCause; !t.due {
				queue = append(queue, t)
			}
		}
	}
	slices.SortStableFunc(queue, func(a, b *turn) int { return cmp.Compare(a.lastPass, b.lastPass) })
	for _, t := range queue[:min(len(queue), podsPerPass)] {
		t.due, t.hadCause, t.lastPass = true, false, r.pass
	}
	r.turns = turns
}

// ifDue reads a pod's log if it is the pod's turn. Different pods may be read concurrently.
func (r *Rotation) ifDue(pod *facts.Pod, read func() (facts.Cause, error)) (facts.Cause, error) {
	if r == nil {
		return read()
	}
	switch t := r.turns[pod.Reference.UID]; {
	case t.due:
		cause, err := read()
		t.hadCause = cause != facts.NoCause && cause != facts.RanJob || t.hadCause && err != nil
		return cause, err
	case t.lastPass == 0:
		return facts.NoCause, errors.New("its log has not been read yet")
	}
	return facts.NoCause, nil
}
