package e2e_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// commonFinding has the fields that check and scan report. The webhook's warnings have all but Field.
type commonFinding struct{ Rule, Action, Kind, Name, Field, Message string }

// Each rule has a file in testdata/rules with an object named "failing" and one named "passing".
// They are applied in audit mode, so that scan sees them just as check does. The rules that only the
// forge's records can make fail are run by TestForgeRecords instead.
func TestTheWebhookCheckAndScanGiveTheSameFindings(t *testing.T) {
	t.Parallel()
	s := shared(t)
	for _, rule := range s.ruleIDs(t) {
		if recordRuleTests[rule] != nil {
			continue
		}
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			s.compareCallers(t, rule)
		})
	}
}

// ruleIDs returns the rules that the binary lists.
func (s stack) ruleIDs(t *testing.T) (ids []string) {
	t.Helper()
	rules := s.Run(t.Context(), "", s.Binary, "explain")
	require.NoError(t, rules.Err)
	for _, line := range strings.Split(strings.TrimSpace(rules.Stdout), "\n")[1:] {
		ids = append(ids, strings.Fields(line)[0])
	}
	require.NotEmpty(t, ids)
	return ids
}

func (s stack) compareCallers(t *testing.T, rule string) {
	ns, fixture := s.namespaceFor(t, "rules/"+rule+".yaml", audit)
	require.Regexp(t, `name: passing\b`, fixture)
	ns.replay(fixture)

	// One that fails for a rule at admission may be broken in a live cluster as well.
	atAdmission := func(all []commonFinding) []commonFinding {
		return slices.DeleteFunc(slices.Clone(all), func(f commonFinding) bool {
			return f.Action == "report" || f.Field == "status"
		})
	}
	eventually(t, func(c *assert.CollectT) {
		scanned := ns.findingsOf(c, "", "scan")
		assert.True(c, slices.ContainsFunc(scanned, func(f commonFinding) bool {
			return f.Rule == rule && strings.HasPrefix(f.Name, "failing")
		}), "%+v", scanned)
		assert.False(c, slices.ContainsFunc(scanned, func(f commonFinding) bool {
			return strings.HasPrefix(f.Name, "passing")
		}), "%+v", scanned)

		alone := ns.findingsOf(c, "", "scan", ns.configWithOnly(rule))
		ofOtherRules := func(f commonFinding) bool { return f.Rule != rule }
		assert.ElementsMatch(c, slices.DeleteFunc(slices.Clone(scanned), ofOtherRules), alone, "with all other rules off")

		checked := ns.findingsOf(c, fixture, "check", "--cluster", "-f", "-")
		assert.ElementsMatch(c, atAdmission(scanned), checked)
		for i := range checked {
			checked[i].Field = ""
		}
		assert.ElementsMatch(c, checked, ns.webhookFindings(c, fixture))
	})
}

// ages differ between two callers, by the time between their calls.
var ages = regexp.MustCompile(`Released for \w+|let go just now`)

func (ns space) findingsOf(c *assert.CollectT, stdin string, args ...string) []commonFinding {
	result := ns.Run(ns.t.Context(), stdin, ns.Binary,
		slices.Insert(args, 1, "-n", ns.name, "--config", ns.ConfigFile, "-o", "json")...)
	var report struct{ Findings []commonFinding }
	require.NoError(c, json.Unmarshal([]byte(result.Stdout), &report), result.Stderr)
	for i, f := range report.Findings {
		report.Findings[i].Message = ages.ReplaceAllString(f.Message, "")
	}
	return report.Findings
}

var auditWarning = regexp.MustCompile(
	`^([\w-]+): (\w+) [\w-]+/([\w-]+)(?: would be (.+?) \(audit mode\))?: (.*?)\. [A-Z]`)

// webhookFindings has each object judged as new: the API server admits before it finds that a name is taken.
func (ns space) webhookFindings(c *assert.CollectT, fixture string) (all []commonFinding) {
	result := ns.Kubectl(ns.t.Context(), fixture, "-n", ns.name, "create", "--dry-run=server", "-f", "-")
	for _, warning := range result.Warnings() {
		m := auditWarning.FindStringSubmatch(warning)
		require.NotNil(c, m, warning)
		action := "mutate"
		switch m[4] {
		case "":
			action = "warn"
		case "refused":
			action = "deny"
		}
		all = append(all, commonFinding{
			Rule: m[1], Action: action, Kind: m[2], Name: m[3], Message: ages.ReplaceAllString(m[5], ""),
		})
	}
	return all
}
