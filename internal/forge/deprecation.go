package forge

import (
	"context"
	"regexp"
	"time"

	"runnergate.io/runnergate/internal/scope"
)

const (
	keepSchedule = 6 * time.Hour
	keepRefusal  = time.Hour // an Enterprise Server has no such API, and always refuses
	keepFailure  = time.Minute
)

// Deprecator is a Driver whose forge retires old versions of its runner.
type Deprecator interface {
	Deprecation(ctx context.Context, s scope.Scope, version string) (scope.Deprecation, error)
}

var runnerVersion = regexp.MustCompile(`^\d{1,4}\.\d{1,4}\.\d{1,4}$`)

// Deprecation returns when a runner version such as "2.330.0" stops working. After any error that is unknown.
func (s *Set) Deprecation(ctx context.Context, t scope.Target, version string) (scope.Deprecation, error) {
	m := s.members[t.Forge]
	if m == nil {
		return scope.Deprecation{}, errNoSuchForge
	}
	// The dates are the same in every scope, but the right to read them is not.
	everywhere, here := callKey{version: version}, callKey{kind: "deprecation", scope: t.Scope, version: version}
	if known := m.last(everywhere); m.recent(known, keepSchedule) {
		return known.value.(scope.Deprecation), nil
	}
	deprecator, ok := m.Driver.(Deprecator)
	if !ok || !runnerVersion.MatchString(version) {
		return scope.Deprecation{}, Errorf(WrongType, "the forge publishes no schedule for that runner version")
	}
	last := m.last(here)
	if age := m.now().Sub(last.failedAt); age < keepFailure || age < keepRefusal && CauseOf(last.err) == Refused {
		return scope.Deprecation{}, last.err
	}
	dates, err := ask[scope.Deprecation](ctx, m, call{
		key: here, priority: UnseenCheck, usable: func(r result) bool { return m.recent(r, keepSchedule) },
		send: func(ctx context.Context) (any, error) { return deprecator.Deprecation(ctx, t.Scope, version) },
	})
	if err == nil {
		m.results.Set(everywhere, m.last(here))
	}
	return dates, err
}
