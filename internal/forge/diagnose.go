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
	Unknown bool // not OK, but no fault was shown either: the forge gave no answer
	Detail  string
	Fix     string
}

// Diagnose checks that a forge can be reached, is of the configured type and
// accepts the credential, and then tries each grant on one scope. No forge can
// say whether it would mint without doing so, so a token is minted and dropped.
func (s *Set) Diagnose(ctx context.Context, forgeName string) []Check {
	m := s.members[forgeName]
	if m == nil {
		return []Check{{Name: "reachable", Detail: errNoSuchForge.Error(), Fix: "Add it under forges in the configuration."}}
	}
	checks, signedIn := m.identify(ctx)
	if signedIn {
		for _, grant := range m.Grants {
			checks = append(checks, m.try(ctx, grant))
		}
	}
	return checks
}

func (m *member) identify(ctx context.Context) (checks []Check, ok bool) {
	ctx, cancel := context.WithTimeout(WithPurpose(ctx, Purpose{Minting: true, Known: true}), 2*Deadline)
	defer cancel()
	identity, err := m.Forge.Identify(ctx)
	reachable := Check{Name: "reachable", OK: true, Detail: "the forge answers"}
	if err = Plain(err); err == nil {
		checks = []Check{reachable, {Name: "type", OK: true, Detail: identity.Server}, {Name: "credential", OK: true, Detail: identity.Account}}
		if identity.ActionsOff {
			checks = append(checks, Check{
				Name: "actions", Detail: "Actions is turned off for the whole instance: its runner service answers 404",
				Fix: "Set ENABLED = true under [actions] in the forge's app.ini, and let any proxy pass /api/actions on.",
			})
		}
		return checks, true
	}
	failed := func(name, fix string) Check {
		return Check{Name: name, Unknown: unanswered(err), Detail: err.Error(), Fix: fix}
	}
	switch CauseOf(err) {
	case Untrusted:
		return []Check{failed("reachable", "Set the forge's caFile to the CA that signed its certificate, and check the host name in its url.")}, false
	case Refused:
		return []Check{reachable, failed("credential", "Put a valid credential in the forge's Secret. It is picked up without a restart.")}, false
	case Limited, Deferred:
		return []Check{reachable, failed("credential", "Wait for the limit to reset, or give runnergate a credential of its own.")}, false
	case WrongType:
		return []Check{reachable, failed("type", "Correct the forge's type in the configuration.")}, false
	}
	return []Check{failed("reachable", "Check the forge's url (its front page, with no /api), and any proxy or network policy on the way.")}, false
}

func (m *member) try(ctx context.Context, grant scope.Pattern) Check {
	ctx, cancel := context.WithTimeout(WithPurpose(ctx, Purpose{Minting: true, Known: true}), 10*Deadline)
	defer cancel()
	check := Check{Name: "grant " + grant.String(), Fix: "The credential needs " + m.Forge.Rights(grant.Level()) + "."}
	sample, err := m.sample(ctx, grant)
	switch {
	case err != nil:
		check.Unknown = unanswered(Plain(err))
		check.Detail = fmt.Sprintf("could not look for a scope to try: %v", Plain(err))
		return check
	case sample.IsZero():
		check.Unknown, check.Detail = true, "not tried: the credential lists no scope that matches"
		check.Fix = "Check the grant's spelling, or create such a scope. " + check.Fix
		return check
	}
	info, err := m.Forge.Lookup(ctx, sample)
	if err == nil {
		_, err = m.Forge.Mint(ctx, info)
	}
	switch {
	case errors.Is(err, scope.ErrMissing):
		check.Detail = sample.Describe() + " does not exist, or is hidden from the credential"
		check.Fix = "Check the name. " + check.Fix
	case err != nil:
		check.Unknown = unanswered(Plain(err))
		check.Detail = fmt.Sprintf("no token for %s: %v", sample.Describe(), Plain(err))
	default:
		return Check{Name: check.Name, OK: true, Detail: "got a token for " + sample.Describe()}
	}
	return check
}

func unanswered(err error) bool {
	return slices.Contains([]Cause{Timeout, Unreachable, Limited, Deferred}, CauseOf(err))
}

// sample returns a scope that the grant includes, or none.
func (m *member) sample(ctx context.Context, grant scope.Pattern) (scope.Scope, error) {
	if !grant.HasWildcard() {
		return scope.Parse(grant.String())
	}
	for at := (Cursor{}); ; {
		listed, next, err := m.Forge.ListScopes(ctx, grant, at)
		if i := slices.IndexFunc(listed, grant.Matches); i >= 0 {
			return listed[i], nil
		}
		if at = next; err != nil || next == (Cursor{}) {
			return scope.Scope{}, err
		}
	}
}
