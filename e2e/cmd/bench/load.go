package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"runnergate.io/runnergate/internal/testbed/tools"
)

const (
	inFlight = 16
	turn     = 500 * time.Millisecond
	warmUp   = 100
	// maxRequests bounds a turn by count as well as by time.
	maxRequests = 200_000
)

// server is a process on loopback that answers reviews.
type server struct {
	pid     int
	address string
	client  *http.Client
}

// review is a request and what its answer must be.
type review struct {
	body   []byte
	denied bool
	has    string // in the patch, the denial or a warning; if empty, there must be none of these
	// dockerBeside allows the warning that the recorded runner draws, except from the released binary.
	dockerBeside bool
	// says, if set, takes the place of has.
	says func(text string) bool
}

// recorded loads a review that kube-apiserver sent, with each pair of strings replaced.
func recorded(file string, replacements ...string) []byte {
	text, err := os.ReadFile(filepath.Join(tools.Root(), "webhook", "testdata", file))
	if err != nil {
		panic(err) // the checkout is broken
	}
	return []byte(strings.NewReplacer(replacements...).Replace(string(text)))
}

// send posts the review under a new uid, and checks the answer.
func (s *server) send(ctx context.Context, path string, r review) error {
	const marker = `"request":{"uid":"`
	uid, body := uuid.NewUUID(), bytes.Clone(r.body)
	copy(body[bytes.Index(body, []byte(marker))+len(marker):], uid)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+s.address+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	var answer admissionv1.AdmissionReview
	err = json.Unmarshal(text, &answer)
	if err != nil || answer.Response == nil || answer.Response.UID != uid || !r.accepts(answer.Response) {
		return fmt.Errorf("wrong answer from %s, wanted %q: %.2000s", path, r.has, text)
	}
	return nil
}

func (r review) accepts(answer *admissionv1.AdmissionResponse) bool {
	isDockerAdvice := func(warning string) bool {
		return r.dockerBeside && strings.HasPrefix(warning, "stop-kills-jobs:")
	}
	said := string(answer.Patch) + strings.Join(slices.DeleteFunc(answer.Warnings, isDockerAdvice), "")
	if !answer.Allowed && answer.Result != nil {
		said += answer.Result.Message
	}
	if r.says != nil {
		return answer.Allowed != r.denied && r.says(said)
	}
	return answer.Allowed != r.denied && strings.Contains(said, r.has) && (said == "") == (r.has == "")
}

// drive keeps inFlight reviews going until it has sent the most, or the time is up.
func (s *server) drive(ctx context.Context, path string, r review, most int64, limit time.Duration) (int64, error) {
	var started, answered atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	end := time.Now().Add(limit)
	for range inFlight {
		workers.Go(func() error {
			for time.Now().Before(end) && started.Add(1) <= most {
				if err := s.send(ctx, path, r); err != nil {
					return err
				}
				answered.Add(1)
			}
			return nil
		})
	}
	err := workers.Wait()
	return answered.Load(), err
}

// cpuPerReview returns a measurement of the server's user and system time, in µs for each review.
func (s *server) cpuPerReview(ctx context.Context, path string, r review) measurement {
	return func() (float64, error) {
		if _, err := s.drive(ctx, path, r, warmUp, turn); err != nil {
			return 0, err
		}
		before, err := s.cpuSeconds()
		if err != nil {
			return 0, err
		}
		answered, err := s.drive(ctx, path, r, maxRequests, turn)
		if err != nil {
			return 0, err
		}
		after, err := s.cpuSeconds()
		return (after - before) * 1e6 / float64(answered), err
	}
}

// cpuSeconds reads the process's CPU clock, as clock_getcpuclockid(3) names it. /proc counts only in steps of 10 ms.
func (s *server) cpuSeconds() (float64, error) {
	const schedulerClock = 2
	var used unix.Timespec
	err := unix.ClockGettime(int32(^s.pid<<3|schedulerClock), &used)
	return time.Duration(used.Nano()).Seconds(), err
}

// timed returns a measurement of the time that do takes, in ms.
func timed(do func() error) measurement {
	return func() (float64, error) {
		start := time.Now()
		err := do()
		return time.Since(start).Seconds() * 1000, err
	}
}
