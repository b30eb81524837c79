package e2e_test

import (
	"context"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"runnergate.io/runnergate/e2e/faultproxy"
	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/tools"
)

var soak = flag.Duration("soak", 40*time.Second, "how long TestSoak keeps up its load and faults")

const (
	soakPeriods    = 24 // each is a fault, and as long again without one
	reviewInterval = 50 * time.Millisecond
)

// TestSoak compares each replica's lowest footprint in the second quarter of the run with that in the last.
func TestSoak(t *testing.T) {
	t.Parallel()
	r := startFaultStack(t, 1)
	l := r.faultCase(t)
	faults := append(badAnswers(startOtherHost(t)), badAnswer{fault: faultproxy.Hang})
	waiting := l.launchWithToken(spareScope)
	replicas := l.Replicas()
	var reviews []*traffic
	for _, replica := range replicas {
		reviews = append(reviews, startTraffic(t, reviewInterval, l.reviewRound(replica)))
	}

	samples := make([][]footprint, len(replicas))
	for period := range soakPeriods {
		l.proxy.Set(faults[period%len(faults)].fault)
		time.Sleep(*soak / soakPeriods / 2)
		l.proxy.Set(faultproxy.None)
		l.editSecret(withoutKeyOf(waiting))
		time.Sleep(*soak / soakPeriods / 2)
		for i, replica := range replicas {
			// The live heap is measured by a collection, and this load seldom causes one.
			if period == soakPeriods/4 || period == soakPeriods*3/4 {
				samples[i] = append(samples[i], collectedFootprint(t, replica))
				continue
			}
			samples[i] = append(samples[i], footprintOf(t, replica))
		}
	}

	for i := range replicas {
		reviews[i].stop()
		early, late := lowest(samples[i][soakPeriods/4:soakPeriods/2]), lowest(samples[i][soakPeriods*3/4:])
		t.Logf("replica %d, %d rounds of reviews: %s, then %s", i, reviews[i].rounds.Load(), early, late)
		assert.Greater(t, int(reviews[i].rounds.Load()), 2*spareGoroutines, "too little load to show a leak")
		assert.LessOrEqual(t, late.goroutines, early.goroutines+spareGoroutines)
		assert.LessOrEqual(t, late.files, early.files+spareFiles)
		assert.LessOrEqual(t, late.series, early.series+spareSeries)
		assert.LessOrEqual(t, late.heap, early.heap+spareHeap)
		if !tools.RaceDetector() { // its own memory grows; make soak runs without it
			assert.LessOrEqual(t, late.resident, early.resident+spareResident)
		}
	}
	t.Logf("%d pods, %.0f reviews, %d calls to the forge", l.rounds.Load(),
		l.metric(t, "runnergate_admissions_total", nil), l.proxy.Calls("/"))
	l.awaitVerdicts()
	l.awaitToken(waiting, r.tokens[spareScope])
	r.assertNoLeak(t)
}

// reviewRound asks one replica about a healthy runner and, now and then, about a name that is new to it.
func (l *faultCase) reviewRound(replica *sandbox.Replica) func(context.Context) (failureKind, error) {
	n := 0
	return func(ctx context.Context) (failureKind, error) {
		if n++; n%10 == 0 {
			_, err := l.verdict(ctx, replica, fmt.Sprint("acme/missing-", n))
			return neverTolerated, err
		}
		response, err := l.env.reviewer.Review(ctx, replica, "/mutate/enforce", l.runnerPod(steadyScope))
		if err == nil && (!response.Allowed || response.Patch == nil) {
			err = fmt.Errorf("a healthy runner got %v", response)
		}
		return neverTolerated, err
	}
}
