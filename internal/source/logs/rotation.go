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
	lastPass int // in which it was the pod's turn; 0 for never
	due      bool
	wasRead  bool // the last reading of its logs left nothing unknown
	hadCause bool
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
		t.due, t.lastPass = true, r.pass
	}
	r.turns = turns
}

// isDue reports whether a Ready pod's log is to be read in this pass. If not, it fails unless an earlier pass read it.
func (r *Rotation) isDue(pod *facts.Pod) (bool, error) {
	if r == nil || r.turns[pod.Reference.UID].due {
		return true, nil
	}
	if !r.turns[pod.Reference.UID].wasRead {
		return false, errors.New("its log has not been read yet")
	}
	return false, nil
}

// record keeps the outcome for all of a pod's containers. Different pods may be recorded concurrently.
func (r *Rotation) record(pod *facts.Pod, unknown error) {
	if r != nil && pod.Ready {
		t := r.turns[pod.Reference.UID]
		t.wasRead = unknown == nil
		t.hadCause = pod.Cause != facts.NoCause && pod.Cause != facts.RanJob || t.hadCause && !t.wasRead
	}
}
