package rule_test

import (
	"encoding/json"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
)

var update = flag.Bool("update", false, "write docs/rules.md")

func TestReferenceIsCurrent(t *testing.T) {
	const page = "../../docs/rules.md"
	if *update {
		require.NoError(t, os.WriteFile(page, []byte(report.Reference()), 0o644))
	}
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Equal(t, report.Reference(), string(text), "run make docs")
}

func TestEveryRuleDocumentsItself(t *testing.T) {
	for _, r := range rule.All {
		assert.NotContains(t, []string{r.Summary, r.Why, r.Example, r.Fix}, "", r.ID)
		assert.Equal(t, r.Action == rule.Mutate, r.Effect != "", r.ID)
		assert.Same(t, r, rule.Named(r.ID), "%s is listed twice", r.ID)
	}
}

func TestFindSuggestsWhatWasMeant(t *testing.T) {
	_, err := rule.Find("scope-mising")
	require.ErrorContains(t, err, "did you mean scope-missing?")
	_, err = rule.Find("something-else")
	require.ErrorContains(t, err, "runnergate explain lists them")
}

func TestTheChartAcceptsExactlyTheseRules(t *testing.T) {
	const file = "../../manifests/chart/values.schema.json"
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	if *update {
		list := "${1}\n        \"" + strings.Join(rule.IDs(), "\",\n        \"") + "\"\n      ]"
		text = regexp.MustCompile(`("propertyNames": \{"enum": \[)[^]]*]`).ReplaceAll(text, []byte(list))
		require.NoError(t, os.WriteFile(file, text, 0o644))
	}
	var schema struct {
		Properties struct {
			Rules struct{ PropertyNames struct{ Enum []string } }
		}
	}
	require.NoError(t, json.Unmarshal(text, &schema))
	assert.ElementsMatch(t, rule.IDs(), schema.Properties.Rules.PropertyNames.Enum)
}
