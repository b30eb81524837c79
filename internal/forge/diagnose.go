package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"runnergate.io/runnergate/internal/scope"
)

// Check is one line of a diagnosis.
type Check struct {
	Name    string
	OK      bool
	Unknown bool // not OK, but no fault was shown either
	Advice  bool // not OK, but only some reports are lost
	Detail  string
	Fix     string
}

func passed(name, detail string) Check { return Check{Name: name, OK: true, Detail: detail} }

// failed describes an error. It is a fault only if the forge answered.
func failed(name string, err error, fix string) Check {
	unknown := slices.Contains([]Cause{Timeout, Unreachable, Limited, Deferred}, CauseOf(err))
	return Check{Name: name, Unknown: unknown, Detail: err.Error(), Fix: fix}
}

// Identify asks a forge what it is, and whether it accepts the credential.
func (s *Set) Identify(ctx context.Context, forgeName string) (Identity, error) {
	m := s.members[forgeName]
	if m == nil {
		return Identity{}, errNoSuchForge
	}
	ctx, cancel := context.WithTimeout(ctx, 2*Deadline)
	defer cancel()
	identity, err := m.Driver.Identify(ctx)
	return identity, sanitize(err)
}

// Diagnose checks that a forge can be reached, is of the configured type and accepts the credential, and then tries
// each grant on one scope. No forge can say whether it would give a token, so one is requested and discarded.
func (s *Set) Diagnose(ctx context.Context, forgeName string) []Check {
	identity, err := s.Identify(ctx, forgeName)
	if err != nil {
		return explainIdentifyError(err)
	}
	checks := []Check{reachable, passed("type", identity.Server), passed("credential", identity.Account)}
	if identity.ActionsOff {
		checks = append(checks, Check{
			Name: "actions", Detail: "Actions is turned off for the whole instance: its runner service answers 404",
			Fix: "Set ENABLED = true under [actions] in the forge's app.ini, and let any proxy pass /api/actions on.",
		})
	}
	m := s.members[forgeName] // Identify has found it
	for _, grant := range m.Grants {
		check, tried := m.tryGrant(ctx, grant)
		if checks = append(checks, check); check.OK {
			checks = append(checks, s.tryLists(ctx, forgeName, check.Name, tried)...)
		}
	}
	return checks
}

var reachable = passed("reachable", "the forge answers")

func explainIdentifyError(err error) []Check {
	switch CauseOf(err) {
	case Untrusted:
		return []Check{failed("reachable", err,
			"Set the forge's caFile to the CA that signed its certificate, and check the host name in its url.")}
	case Refused:
		return []Check{reachable, failed("credential", err,
			"Put a valid credential in the forge's Secret or file. A running server needs no restart.")}
	case Limited, Deferred:
		return []Check{reachable, failed("credential", err,
			"Wait for the limit to reset, or give runnergate a credential of its own.")}
	case WrongType:
		return []Check{reachable, failed("type", err, "Correct the forge's type in the configuration.")}
	}
	return []Check{failed("reachable", err,
		"Check the forge's url (its front page, with no /api), and any proxy or network policy on the way.")}
}

// tryLists reports only what is wrong: whether the scope's runners and jobs cannot be listed.
func (s *Set) tryLists(ctx context.Context, forgeName, checkName string, info scope.Info) []Check {
	_, err := s.Records(ctx, forgeName, info)
	fix := "Until that is corrected, runnergate cannot match pods with the forge's runners."
	if err == nil {
		_, err = s.Jobs(ctx, forgeName, info)
		fix = "Until that is corrected, runnergate cannot report waiting jobs."
	}
	if err == nil || errors.Is(err, ErrNoJobList) {
		return nil
	}
	check := failed(checkName, fmt.Errorf("%s: %w", info.Canonical.Describe(), err), fix)
	check.Advice = !check.Unknown
	return []Check{check}
}

// tryGrant also returns the scope that it got a token for.
func (m *member) tryGrant(ctx context.Context, grant scope.Pattern) (_ Check, info scope.Info) {
	ctx, cancel := context.WithTimeout(ctx, 10*Deadline)
	defer cancel()
	name, fix := "grant "+grant.String(), "The credential needs "+m.Driver.Rights(grant.Level())+"."
	sample, err := m.sample(ctx, grant)
	switch {
	case err != nil:
		return failed(name, fmt.Errorf("could not look for a scope to try: %w", sanitize(err)), fix), info
	case sample.IsZero():
		return Check{Name: name, Unknown: true, Detail: "not tried: the credential lists no scope that matches",
			Fix: "Check the grant's spelling, or create such a scope. " + fix}, info
	}
	info, err = m.Driver.Lookup(ctx, sample, KnownToken)
	if err == nil {
		_, err = m.Driver.Mint(ctx, info)
	}
	switch {
	case errors.Is(err, scope.ErrMissing):
		return Check{Name: name, Detail: sample.Describe() + " does not exist, or is hidden from the credential",
			Fix: "Check the name. " + fix}, info
	case err != nil:
		return failed(name, fmt.Errorf("no token for %s: %w", sample.Describe(), sanitize(err)), fix), info
	}
	return passed(name, "got a token for "+sample.Describe()), info
}

// sample returns a scope that the grant includes, or the zero Scope.
func (m *member) sample(ctx context.Context, grant scope.Pattern) (scope.Scope, error) {
	if !grant.HasWildcard() {
		return scope.Parse(grant.String())
	}
	for at := (Cursor{}); ; {
		listed, next, err := m.Driver.ListScopes(ctx, grant, at)
		if i := slices.IndexFunc(listed, func(i scope.Info) bool { return grant.Matches(i.Canonical) }); i >= 0 {
			return listed[i].Canonical, nil
		}
		if at = next; err != nil || next == (Cursor{}) {
			return scope.Scope{}, err
		}
	}
}
