package webhook_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/testbed/tools"
)

// paddedPod is the recorded review with an annotation of the given size, full of braces and commas.
func paddedPod(t testing.TB, size int) []byte {
	return edited(t, "pod.json", `"annotations":{`, `"annotations":{"padding":"`+strings.Repeat("{},", size/3)+`",`)
}

// stalledBody delivers a part of a review and then waits until it is resumed.
type stalledBody struct {
	resume <-chan struct{}
	rest   io.Reader
	count  *atomic.Int64
}

func (b stalledBody) Read(p []byte) (int, error) {
	b.count.Add(1)
	<-b.resume
	return b.rest.Read(p)
}

// stall starts senders that stop after so many bytes. It returns how many of them were read that far.
func stall(t *testing.T, a *standalone, senders int, body []byte, after int) (reading int64, finish func()) {
	var count atomic.Int64
	var running sync.WaitGroup
	resume := make(chan struct{})
	for range senders {
		rest := stalledBody{resume, bytes.NewReader(body[after:]), &count}
		request := httptest.NewRequest(http.MethodPost, "/validate/enforce",
			io.MultiReader(bytes.NewReader(body[:after]), rest))
		request.ContentLength = int64(len(body))
		running.Go(func() {
			recorder := httptest.NewRecorder()
			a.ServeHTTP(recorder, request)
			assert.Equal(t, http.StatusOK, recorder.Code)
		})
	}
	synctest.Wait()
	return count.Load(), func() { close(resume); running.Wait() }
}

func TestLargeReviewsQueueAndSmallOnesPassThem(t *testing.T) {
	tools.Simulate(t, func(t *testing.T) {
		a, large := newStandalone(t), paddedPod(t, 1<<20)
		reading, finish := stall(t, a, 64, large, len(large)/2)
		assert.EqualValues(t, 15, reading, "as many as fit in 16 MiB")

		start := time.Now()
		assert.NotEmpty(t, answerOf(t, post(a, "/mutate/enforce", recorded(t, "pod.json"))).Patch)
		assert.Zero(t, time.Since(start))

		time.AfterFunc(time.Second, finish)
		assert.NotEmpty(t, answerOf(t, post(a, "/mutate/enforce", large)).Patch)
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestSendersThatStallEarlyDelayNoReview(t *testing.T) {
	tools.Simulate(t, func(t *testing.T) {
		a, large := newStandalone(t), paddedPod(t, 1<<20)
		_, finish := stall(t, a, 64, large, 1000)
		defer finish()
		start := time.Now()
		assert.NotEmpty(t, answerOf(t, post(a, "/mutate/enforce", large)).Patch)
		assert.Zero(t, time.Since(start))
	})
}

func TestAPodThatFindsNoRoomIsAdmittedInTime(t *testing.T) {
	tools.Simulate(t, func(t *testing.T) {
		a := newStandalone(t)
		_, finish := stall(t, a, 1, paddedPod(t, 17<<20), 1<<20)
		defer finish()
		start := time.Now()
		response := answerOf(t, post(a, "/mutate/enforce", paddedPod(t, 1<<20)))
		assert.Equal(t, 5*time.Second, time.Since(start))
		assert.True(t, response.Allowed)
		require.Len(t, response.Warnings, 1)
		assert.Contains(t, response.Warnings[0], "waiting for memory")
	})
}

func TestAReviewOfUnknownLengthHasTheSameLimit(t *testing.T) {
	for size, want := range map[int]int{1 << 20: http.StatusOK, 24 << 20: http.StatusRequestEntityTooLarge} {
		recorder, body := httptest.NewRecorder(), io.MultiReader(bytes.NewReader(paddedPod(t, size)))
		newStandalone(t).ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/mutate/enforce", body))
		assert.Equal(t, want, recorder.Code)
	}
}

func TestTinyElementsAreNotDecodedIntoLargeStructs(t *testing.T) {
	const template, old = `"replicas":1`, `"oldObject":{`
	many := func(element string) string { return "[" + strings.Repeat(element+",", 500_000) + element + "]" }
	for name, replacement := range map[string][]string{
		"objects":         {template, template + `,"volumeClaimTemplates":` + many("{}")},
		"nulls":           {template, template + `,"containers":` + many("null")},
		"strings":         {template, template + `,"accessModes":` + many(`"",""`)},
		"the old object":  {old, old + `"spec":{"volumeClaimTemplates":` + many("{}") + "},"},
		"a borrowed name": {template, template + `,"managedFields":` + many("{}")},
	} {
		a, body := newStandalone(t), edited(t, "deployment.json", append(replacement, "acme/widgets", "acme/gone")...)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		response := answerOf(t, post(a, "/validate/enforce", body))
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4*len(body)), name)
		assert.True(t, response.Allowed, name)
		require.Len(t, response.Warnings, 1, name)
		assert.Contains(t, response.Warnings[0], "more fields and list entries", name)
	}
}

func TestAPodWithTenThousandVariablesGetsItsToken(t *testing.T) {
	body := edited(t, "pod.json",
		`"env":[`, `"env":[`+strings.Repeat(`{"name":"A","value":"b"},`, 10_000),
		`"managedFields":[`, `"managedFields":[`+strings.Repeat("{},", 50_000))
	require.GreaterOrEqual(t, bytes.Count(body, []byte(`"name":"A"`)), 10_000)
	assert.NotEmpty(t, answerOf(t, post(newStandalone(t), "/mutate/enforce", body)).Patch)
}
