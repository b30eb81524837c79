package forge

import (
	"context"
	"regexp"
	"time"

	"runnergate.io/runnergate/internal/scope"
)

const (
	keepSchedule = 6 * time.Hour
	keepRefusal  = time.Hour // an Enterprise Server has no such API, and never will by the next request
	keepFailure  = time.Minute
)

// Deprecator is a Forge that retires old versions of its runner.
type Deprecator interface {
	Deprecation(ctx context.Context, s scope.Scope, version string) (scope.Deprecation, error)
}

// schedule is an answer about a runner version, or the failure to get one.
type schedule struct {
	dates scope.Deprecation
	err   error
	until time.Time
}

var (
	runnerVersion = regexp.MustCompile(`^\d{1,4}\.\d{1,4}\.\d{1,4}$`)

	errNoSchedule = Errorf(WrongType, "the forge publishes no schedule for that runner version")
)

// Deprecation says when a runner version such as "2.330.0" stops working. Any
// error means that nobody knows.
func (s *Set) Deprecation(ctx context.Context, t scope.Target, version string) (scope.Deprecation, error) {
	m := s.members[t.Forge]
	if m == nil {
		return scope.Deprecation{}, errNoSuchForge
	}
	deprecator, ok := m.Forge.(Deprecator)
	if !ok {
		return scope.Deprecation{}, errNoSchedule
	}
	// The dates are the same in every scope, but the right to read them is not.
	everywhere, here := subject{version: version}, subject{scope: t.Scope, version: version}
	for _, about := range [...]subject{everywhere, here} {
		if last, ok := m.schedules.GetIfPresent(about); ok && s.now().Before(last.until) {
			return last.dates, last.err
		}
	}
	if !runnerVersion.MatchString(version) {
		return scope.Deprecation{}, errNoSchedule
	}
	return m.schedule.ask(ctx, here, Purpose{}, func(ctx context.Context) (scope.Deprecation, error) {
		dates, err := deprecator.Deprecation(ctx, t.Scope, version)
		about, keep := here, keepFailure
		switch {
		case err == nil:
			about, keep = everywhere, keepSchedule
		case CauseOf(err) == Refused:
			keep = keepRefusal
		}
		m.schedules.Set(about, schedule{dates: dates, err: Plain(err), until: s.now().Add(keep)})
		return dates, err
	})
}
