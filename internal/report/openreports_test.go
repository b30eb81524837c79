package report

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
)

func evaluated(name string, results ...rule.Result) policy.Evaluation {
	o := &object.Object{Kind: object.KindDeployment, Metadata: object.Metadata{Namespace: "ci", Name: name}}
	return policy.Evaluation{Subject: &facts.Subject{Workload: &runner.Workload{Object: o}}, Results: results}
}

func failed(message string, actions ...rule.Action) rule.Result {
	result := rule.Result{Rule: rule.ScopeMissing, Outcome: rule.Fail}
	for _, action := range actions {
		result.Findings = append(result.Findings, rule.Finding{Action: action, Message: message})
	}
	return result
}

func TestAnOpenReportListsTheMostSeriousResultsFirst(t *testing.T) {
	r := OpenReport("ci", []policy.Evaluation{evaluated("runner",
		rule.Result{Rule: rule.TokenLiteral},
		rule.Result{Rule: rule.SharedState, Outcome: rule.Skipped, Reason: "it is off"},
		rule.Result{Rule: rule.ScopeRenamed, Outcome: rule.Unknown, Reason: "the forge is down"},
		failed("a", rule.Mutate), failed("b", rule.Warn, rule.Deny), failed("c", rule.Report),
	)}, []string{"pods (not permitted)"}, time.Now())
	var got []string
	for _, result := range r.Results {
		got = append(got, strings.TrimSpace(string(result.Result)+" "+result.Properties["action"]))
	}
	assert.Equal(t, []string{"fail deny", "fail report", "error", "error", "warn mutate", "skip", "pass"}, got)
	assert.Nil(t, r.Configuration)
}

func TestOnlyAChangeInWhatAnOpenReportSaysChangesItsDigest(t *testing.T) {
	digest := func(now time.Time, result rule.Result) string {
		return OpenReport("ci", []policy.Evaluation{evaluated("runner", result)}, nil, now).Annotations[DigestAnnotation]
	}
	start := time.Now()
	message := func(volume string, now time.Time) string {
		return volume + " (1Gi, Released for " + phrase.Age(now, start) + "), seen at " + now.UTC().Format(time.RFC3339)
	}
	first := digest(start, failed(message("pv-1", start), rule.Report))
	for age := time.Second; age < 10*365*24*time.Hour; age = age * 3 / 2 {
		assert.Equal(t, first, digest(start.Add(age), failed(message("pv-1", start.Add(age)), rule.Report)), age)
	}
	assert.NotEqual(t, first, digest(start, failed(message("pv-2", start), rule.Report)))
	assert.NotEqual(t, first, digest(start, failed(message("pv-1", start), rule.Deny)))
}

func TestALargeOpenReportKeepsItsFailuresAndCountsTheRest(t *testing.T) {
	var evaluations []policy.Evaluation
	for i := range 20_000 {
		evaluations = append(evaluations, evaluated("runner-"+strconv.Itoa(i), rule.Result{Rule: rule.TokenLiteral}))
	}
	evaluations = append(evaluations, evaluated("last", failed(strings.Repeat("<", 1<<20), rule.Deny)))
	r := OpenReport("ci", evaluations, nil, time.Now())
	encoded, err := json.Marshal(r)
	require.NoError(t, err)
	assert.Less(t, len(encoded), maxOpenReportBytes+4096)
	assert.Equal(t, "last", r.Results[0].Subjects[0].Name)
	assert.Equal(t, 20_000, r.Summary.Pass)
	assert.Len(t, r.Results, r.Configuration.Limits.MaxResults)
}
