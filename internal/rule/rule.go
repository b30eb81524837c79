// Package rule holds runnergate's rules, one to a file. A rule is a pure
// function of a Subject: it does no I/O and does not know the mode.
package rule

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Action is what a finding leads to.
type Action string

// The actions.
const (
	Mutate Action = "mutate"
	Deny   Action = "deny"
	Warn   Action = "warn"
	Report Action = "report" // found in a live cluster only
)

// Facts is a set of things that a rule needs beyond the object itself.
type Facts uint16

// The sources of facts.
const (
	Config   Facts = 1 << iota // the configured forges and grants
	Forge                      // the forge's answer about the scope
	Versions                   // GitHub's dates for the runner's version
	Claims                     // access modes of the claims that a pod mounts
	Volumes                    // volumes left behind by earlier claims
	Cluster                    // the object itself is live
	Pods                       // a live runner's pods
	Logs                       // why those pods fail
	Keys                       // the state of their keys in the token Secret
)

// Rule is a check together with its documentation, which feeds the rule
// reference, the explain command and SARIF.
type Rule struct {
	ID      string
	Action  Action
	Needs   Facts
	Effect  string // what a mutating rule does to an object, as in "was switched to Recreate"
	Summary string // one line
	Why     string
	Example string // YAML that fails, or the symptom in a live cluster
	Fix     string

	check func(*Subject) []Finding
}

// Finding is one thing that is wrong with one object.
type Finding struct {
	Rule   string
	Action Action
	Object corev1.ObjectReference
	Field  string
	// Message is one line that says what is wrong.
	Message string
	// Remedy starts with one line that can stand alone. Any further lines hold commands or YAML.
	Remedy string
	Patch  []Operation
	// Replace lists objects that their controller would replace with working ones if they were deleted.
	Replace []corev1.ObjectReference
}

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// CanApply reports whether the rule can run without the absent sources. It needs
// its configuration, claims and volumes. Of the others, any one lets it say something.
func (r *Rule) CanApply(absent Facts) bool {
	const essential = Config | Claims | Volumes
	return r.Needs&essential&absent == 0 && (r.Needs == 0 || r.Needs&^absent != 0) && (r.Action != Report || absent&Cluster == 0)
}

// Check applies the rule. A finding has the rule's action unless the rule chose a milder one.
func (r *Rule) Check(s *Subject) []Finding {
	findings := r.check(s)
	for i := range findings {
		f := &findings[i]
		f.Rule, f.Object = r.ID, s.Reference()
		if f.Action == "" {
			f.Action = r.Action
		}
	}
	return findings
}

// All lists every rule, in the order in which findings are shown.
var All = []*Rule{
	InvalidAnnotation, ForgeUnknown, ScopeMismatch, ScopeNotGranted, ScopeMissing, TokenSlotUnknown, ClaimReuse,
	RecreateStrategy, RegistrationToken,
	ScopeUnverified, ScopeRenamed, ScopeInactive, ScopeUndeclared,
	TokenLiteral, TokenExpires, SharedState, EphemeralRestart, ShortGracePeriod, RunnerVersionDeprecated,
	RolloutStalled, VolumeStranded, IdentityDead, TokenRejected, TokenUnavailable, EphemeralRunnerFailed,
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
	if meant := Nearest(id, IDs()); meant != "" {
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
