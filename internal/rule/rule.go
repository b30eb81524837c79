// Package rule holds runnergate's rules, one to a file. A rule is a pure
// function of a facts.Subject: it does no I/O and does not know the mode.
package rule

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/inject"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/scope"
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

// Stage says where a rule is judged, besides the validating hook, check and scan.
type Stage uint8

// The stages.
const (
	PodCreation        Stage = iota + 1 // for each pod that a controller makes and that asks for a token
	DeploymentMutation                  // in the mutating hook for Deployments
)

// Spared says for which updates a rule's denial becomes a warning.
type Spared uint8

// The updates that can be spared.
const (
	UnlessChangedOrGrown Spared = iota // one that neither changes the pod template or scope nor adds pods
	UnlessGrown                        // one that adds no pods
)

// Rule is a check together with its documentation, which feeds the rule reference, explain and SARIF.
type Rule struct {
	ID     string
	Action Action
	Stage  Stage
	Spared Spared
	// Needs are the facts without which the rule is skipped. Uses are those that count if the caller has them.
	// RemedyUses only change the advice or withdraw a finding, so a pass is certain without them.
	// The policy gathers no others for the rule.
	Needs, Uses, RemedyUses facts.Kinds
	// Requested marks a patch that the object asks for, so that it is not warned about.
	Requested bool
	// SeesFiles has check judge the runner again, as read with the ConfigMaps and Secrets in its input.
	SeesFiles bool
	// AtAdoption has adopt repeat the rule's warning, as it bears on the rollout that adopt's patch starts.
	AtAdoption bool

	Effect  string // what a mutating rule does to an object, as in "was switched to Recreate"
	Summary string // one line
	Why     string
	Example string // YAML that fails, or the symptom in a live cluster
	Fix     string

	check func(*facts.Subject) []Finding
	// ifUnknown, if set, gives the warning for when the rule finds nothing but lacks a fact.
	ifUnknown func(*facts.Subject) []Finding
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
	Patch  []inject.Operation
	// Replace lists objects that their controller would replace with working ones if they were deleted.
	Replace []corev1.ObjectReference
	// Deregister lists records on a forge that no runner will use again.
	Deregister []Deregistration
	// Transient marks a denial that may go away by itself within seconds.
	Transient bool
}

// Deregistration is a runner's record, and where to delete it.
type Deregistration struct {
	Forge  string
	Scope  scope.Info
	Record scope.Record
}

// Outcome is how a rule judged an object.
type Outcome uint8

// The outcomes.
const (
	Pass    Outcome = iota
	Fail            // there are findings
	Unknown         // a source gave no answer
	Skipped         // the rule is off, or the caller has no source for it
)

// Result is the outcome of one rule for one object.
type Result struct {
	Rule     *Rule
	Outcome  Outcome
	Missing  facts.Kinds // the facts for lack of which it is unknown or skipped
	Reason   string      // why it is unknown or skipped
	Findings []Finding   // an unknown result may have a warning
}

// LacksOnlyRecords reports whether an unknown result had every fact but the forge's lists of runners.
func (r Result) LacksOnlyRecords() bool { return r.Missing&^(facts.Records|facts.Elsewhere) == 0 }

// Facts returns everything that the rule reads.
func (r *Rule) Facts() facts.Kinds {
	kinds := r.Needs | r.Uses | r.RemedyUses
	if kinds&facts.Records != 0 { // a pod is matched to a record only if its log agrees
		kinds |= facts.Logs
	}
	return kinds
}

// Missing returns the absent facts that keep the rule from being applied, if any do.
func (r *Rule) Missing(absent facts.Kinds) facts.Kinds {
	if r.Needs == 0 && r.Uses&^absent == 0 {
		return r.Uses
	}
	return r.Needs & absent
}

// Judge applies the rule. A finding has the rule's action unless the rule chose another.
func (r *Rule) Judge(s *facts.Subject) Result {
	if missing := r.Missing(s.Absent); missing != 0 {
		return Result{Rule: r, Outcome: Skipped, Missing: missing, Reason: "there is no source for a fact that it needs"}
	}
	result, action := Result{Rule: r, Findings: r.check(s)}, r.Action
	if len(result.Findings) > 0 {
		result.Outcome = Fail
	} else if result.Missing, result.Reason = s.Unknown(r.Needs | r.Uses); result.Missing != 0 {
		if result.Outcome, action = Unknown, Warn; r.ifUnknown != nil {
			result.Findings = r.ifUnknown(s)
		}
	}
	for i := range result.Findings {
		f := &result.Findings[i]
		f.Rule, f.Object, f.Action = r.ID, s.Reference(), cmp.Or(f.Action, action)
	}
	return result
}

// finding returns the one finding of a rule.
func finding(field, message string, advice ...string) []Finding {
	return []Finding{{Field: field, Message: message, Remedy: phrase.Lines(advice...)}}
}
