package watch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/rule"
)

func TestAFindingWhoseActionChangesKeepsOneSeries(t *testing.T) {
	b := newBench(t)
	denial := b.finding(rule.InvalidAnnotation)
	warning := denial
	warning.Action = rule.Warn
	exported := func(action string) bool {
		require.Equal(t, 1, b.gauges())
		return b.ledger.gauge.DeleteLabelValues(denial.Rule, "ci", "Deployment", "runner", action)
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
