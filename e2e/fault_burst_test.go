package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"runnergate.io/runnergate/e2e/faultproxy"
	"runnergate.io/runnergate/e2e/sandbox"
)

// concurrently runs n jobs, width at a time.
func (l *faultCase) concurrently(n, width int, job func(i int) error) {
	l.t.Helper()
	var jobs errgroup.Group
	jobs.SetLimit(width)
	for i := range n {
		jobs.Go(func() error { return job(i) })
	}
	require.NoError(l.t, jobs.Wait())
}

// replicasRace has both replicas ask at once for each scope's first token. Gitea
// may then make two, of which only the later one works. No pod is stored, so no
// sweep can repair a key that admission got wrong.
func replicasRace(l *faultCase) {
	const scopes = 200
	name := func(i int) string { return fmt.Sprintf("race-%03d", i) }
	l.concurrently(scopes, 2, func(i int) error { return l.Gitea.CreateOrg(name(i)) })

	l.proxy.Set(faultproxy.Only("/registration-token", faultproxy.InPairs()))
	replicas := l.Replicas()
	l.concurrently(2*scopes, 8, func(i int) error {
		pod := l.runnerPod(name(i / 2))
		// A busy machine can make Gitea miss the deadline, and the replica then says so.
		return sandbox.Await(l.t.Context(), "a token", func() error {
			response, err := l.env.reviewer.Review(l.t.Context(), replicas[i%2], "/mutate/enforce", pod)
			if err != nil {
				return err
			}
			l.env.recordOutput(string(response.Patch), response.Warnings)
			assert.True(l.t, response.Allowed)
			if len(response.Warnings) > 0 {
				return fmt.Errorf("warned %q", response.Warnings)
			}
			return nil
		})
	})

	held := map[string]string{}
	for key, token := range l.secret().Data {
		if _, rest, raced := strings.Cut(key, "-race-"); raced {
			held["race-"+rest[:3]] = string(token)
		}
	}
	require.Len(l.t, held, scopes)
	for org, token := range held {
		assert.Equal(l.t, l.env.registrationToken(l.t, org), token, org)
	}
}

func missingScopesFlood(l *faultCase) {
	const (
		names = 20_000
		// One replica asks about at most so many names that it has not seen to exist.
		atOnce, perSecond = 1000, 50
	)
	replica := l.Replicas()[0]
	l.proxy.Set(answerNotFoundFor("/flood-"))
	flood := func(from, to int) {
		l.concurrently(to-from, 200, func(i int) error {
			verdict, err := l.verdict(l.t.Context(), replica, fmt.Sprint("acme/flood-", from+i))
			if verdict != "denied" {
				assert.Regexp(l.t, "^scope-unverified", verdict)
			}
			return err
		})
	}
	began := time.Now()
	flood(0, names/4)
	before := l.footprintAtRest(replica)
	flood(names/4, names)
	calls, took := l.proxy.Calls("/flood-"), time.Since(began)
	after := l.footprintAtRest(replica)

	l.t.Logf("%d names in %s: %d lookups; %s, then %s", names, took.Round(time.Second), calls, before, after)
	allowed := atOnce + perSecond*int(took.Seconds()+1)
	assert.GreaterOrEqual(l.t, calls, atOnce/2)
	assert.LessOrEqual(l.t, calls, min(allowed, names/2))
	assert.LessOrEqual(l.t, after.series, before.series+spareSeries)
	assert.LessOrEqual(l.t, after.heap, before.heap+spareHeap)
	l.awaitVerdicts()
	l.awaitToken(l.launch(spareScope), l.env.tokens[spareScope])
}

// footprintAtRest leaves out the connections that a burst opened.
func (l *faultCase) footprintAtRest(replica *sandbox.Replica) footprint {
	l.env.reviewer.CloseIdleConnections()
	return collectedFootprint(l.t, replica)
}

// answerNotFoundFor answers as Gitea would, and fast enough that only runnergate's own limit holds a flood back.
func answerNotFoundFor(text string) faultproxy.Fault {
	return func(w http.ResponseWriter, r *http.Request, forge http.Handler) {
		switch {
		case strings.Contains(r.URL.Path, text):
			http.Error(w, `{"message":"not found","url":"/api/swagger"}`, http.StatusNotFound)
		case r.URL.Path == "/api/v1/user":
			_, _ = w.Write([]byte(`{"id":1,"login":"root"}`))
		case strings.Contains("/"+r.URL.Query().Get("q"), text):
			_, _ = w.Write([]byte(`{"ok":true,"data":[]}`))
		case r.URL.Path == "/api/v1/notifications/new":
			_, _ = w.Write([]byte(`{"new":0}`))
		default:
			forge.ServeHTTP(w, r)
		}
	}
}

func podsBurst(l *faultCase) {
	const pods = 1000
	l.stop() // the burst is the traffic now
	replicas, ours := l.Replicas(), sandbox.Labels{"forge": l.forge.Name}
	read := func(name string, labels sandbox.Labels) (values []float64) {
		for _, replica := range replicas {
			values = append(values, metricOf(l.t, replica, name, labels))
		}
		return values
	}
	patched := sandbox.Labels{"kind": "Pod", "result": "patched"}

	began, callsBefore := time.Now(), l.proxy.Calls("/")
	askedBefore, patchedBefore := read("runnergate_forge_requests_total", ours), read("runnergate_admissions_total",
		patched)
	var references atomic.Int32
	want := sandbox.Injections(&l.pod("runner").Spec)
	l.concurrently(pods, 16, func(int) error {
		pod := l.runnerPod(steadyScope)
		_, err := l.create(l.t.Context(), pod)
		if slices.Equal(want, sandbox.Injections(&pod.Spec)) {
			references.Add(1)
		}
		return err
	})
	askedAfter, patchedAfter := read("runnergate_forge_requests_total", ours), read("runnergate_admissions_total", patched)
	calls, took := l.proxy.Calls("/")-callsBefore, time.Since(began)

	l.t.Logf("%d pods in %s: %d calls", pods, took.Round(time.Second), calls)
	allowed := 2 * (int(took/(5*time.Second)) + 1)
	assert.LessOrEqual(l.t, calls, allowed*len(replicas))
	for i := range replicas {
		assert.Greater(l.t, patchedAfter[i], patchedBefore[i], "replica %d took no part", i)
		assert.LessOrEqual(l.t, int(askedAfter[i]-askedBefore[i]), allowed, "replica %d", i)
	}
	assert.EqualValues(l.t, pods, references.Load())
	assert.Equal(l.t, l.env.tokens[steadyScope], string(l.secret().Data[want[0].Key]))
}
