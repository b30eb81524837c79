package watch

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scan"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/testbed/tools"
)

func TestAFindingWhoseActionChangesKeepsOneSeries(t *testing.T) {
	b := newBench(t)
	denial := b.finding(rule.InvalidAnnotation)
	warning := denial
	warning.Action = rule.Warn
	exported := func(action string) bool {
		require.Equal(t, 1, b.gauges())
		return slices.Equal((*b.Watcher.findings.current.Load())[0].labels,
			[]string{denial.Rule, "ci", "Deployment", "runner", action})
	}

	events := b.pass(warning)
	require.Len(t, events, 1)
	assert.NotContains(t, events[0], "would be refused")
	events = b.pass(warning, denial)
	require.Len(t, events, 1)
	assert.Contains(t, events[0], "would be refused")
	assert.True(t, exported("deny"))
	b.pass(denial)
	b.pass(warning)
	assert.True(t, exported("warn"))
}

// manyRunners has each scan find so many runners. The last is down, and each of the others has a warning.
func (b *bench) manyRunners(count int) {
	b.Scan = func(context.Context, cluster.Selection) (*scan.Result, error) {
		result := &scan.Result{Forbidden: func(string) bool { return false }}
		for i := range count {
			o := &object.Object{Kind: object.KindDeployment, Metadata: object.Metadata{Namespace: "ci", Name: strconv.Itoa(i)}}
			r := rule.TokenLiteral
			if i == count-1 {
				r = rule.RunnerDown
			}
			f := rule.Finding{Rule: r.ID, Action: r.Action, Object: o.Reference(), Message: "runner " + o.Metadata.Name}
			result.Evaluations = append(result.Evaluations, policy.Evaluation{
				Subject: &facts.Subject{Workload: &runner.Workload{Object: o}},
				Results: []rule.Result{{Rule: r, Outcome: rule.Fail, Findings: []rule.Finding{f}}},
			})
		}
		return result, nil
	}
}

func TestEventsPastThePassLimitWaitAndTheMostSeriousGoFirst(t *testing.T) {
	tools.Simulate(t, func(t *testing.T) {
		const runners = eventsPerPass + 200
		b := newBench(t)
		b.manyRunners(runners)
		first := b.pass()
		assert.Equal(t, runners, b.gauges(), "the gauge does not wait")
		require.Len(t, first, eventsPerPass)
		assert.Contains(t, first[0], "Warning RunnerDown")
		all := slices.Concat(first, b.pass())
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(all))), runners)
		assert.Len(t, all, runners)
		assert.Empty(t, b.pass())

		b.manyRunners(0)
		assert.Len(t, b.pass(), eventsPerPass)
		assert.Zero(t, b.gauges())
		assert.Len(t, b.pass(), runners-eventsPerPass)
		assert.Empty(t, b.pass())
	})
}

func TestAWaitingEventIsDroppedOnceItIsNoLongerTrue(t *testing.T) {
	tools.Simulate(t, func(t *testing.T) {
		const runners = eventsPerPass + 200
		b := newBench(t)
		b.manyRunners(runners)
		b.pass()
		b.manyRunners(0)
		assert.Len(t, slices.Concat(b.pass(), b.pass()), eventsPerPass, "only what was announced has an end")

		b.manyRunners(runners)
		b.pass()
		b.pass()
		b.manyRunners(0)
		b.pass()
		b.manyRunners(runners)
		for _, text := range slices.Concat(b.pass(), b.pass(), b.pass()) {
			require.Contains(t, text, "Warning", "a finding that is back is not said to have ended")
		}
	})
}

func TestAFindingThatWasMadeWithoutRecordsEndsWithoutThem(t *testing.T) {
	for hadRecords, open := range map[bool]int{true: 1, false: 0} {
		b, unlisted := newBench(t), errors.New("the records cannot be listed")
		if !hadRecords {
			b.runner.MarkUnknown(facts.Records, unlisted)
		}
		b.pass(b.finding(rule.RunnerOffline))
		b.runner.MarkUnknown(facts.Records, unlisted)
		b.unknown = []*rule.Rule{rule.RunnerOffline}
		b.pass()
		assert.Equal(t, open, b.gauges())
	}
}

func TestAFindingFromPartlyReadRecordsLastsWhileTheyCannotBeRead(t *testing.T) {
	b := newBench(t)
	b.runner.Pods = []*facts.Pod{{ForgeStatus: facts.Unlisted}}
	b.runner.MarkUnknown(facts.Records, assert.AnError)
	b.pass(b.finding(rule.RunnerOffline))
	b.runner.Pods[0].ForgeStatus = ""
	b.Scan = func(context.Context, cluster.Selection) (*scan.Result, error) {
		unknown := rule.Result{Rule: rule.RunnerOffline, Outcome: rule.Unknown, Missing: facts.Records}
		e := policy.Evaluation{Subject: b.runner, Results: []rule.Result{unknown}}
		return &scan.Result{Evaluations: []policy.Evaluation{e}, Forbidden: func(string) bool { return false }}, nil
	}
	assert.Empty(t, b.pass())
	assert.Equal(t, 1, b.gauges())
}
