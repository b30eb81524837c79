package rule

import (
	"errors"
	"slices"

	"runnergate.io/runnergate/internal/phrase"
)

// All lists every rule, in the order in which findings are shown.
var All = []*Rule{
	InvalidAnnotation, ForgeUnknown, ScopeMismatch, ScopeNotGranted, ScopeMissing, TokenSlotUnknown, ClaimReuse,
	RecreateStrategy, RegistrationToken,
	ScopeUnverified, ScopeRenamed, ScopeInactive, ScopeUndeclared,
	NeverRegisters, TokenLiteral, TokenExpires, SharedState, EphemeralRestart, ShortGracePeriod, StopKillsJobs,
	RunnerVersionDeprecated, IdentityDead, TokenRejected, TokenUnavailable, EphemeralRunnerFailed,
	RolloutStalled, RunnerDown, RunnerOffline, JobsWaiting, RunnerKilled, RecordsLeftBehind, VolumeStranded,
}

// Named returns the rule with that ID, or nil.
func Named(id string) *Rule {
	if i := slices.IndexFunc(All, func(r *Rule) bool { return r.ID == id }); i >= 0 {
		return All[i]
	}
	return nil
}

// Find is Named for an ID that a person typed.
func Find(id string) (*Rule, error) {
	if r := Named(id); r != nil {
		return r, nil
	}
	if meant := phrase.Nearest(id, IDs()); meant != "" {
		return nil, errors.New("there is no such rule: did you mean " + meant + "?")
	}
	return nil, errors.New("there is no such rule: runnergate explain lists them")
}

// IDs returns the ID of every rule.
func IDs() []string {
	ids := make([]string, len(All))
	for i, r := range All {
		ids[i] = r.ID
	}
	return ids
}
