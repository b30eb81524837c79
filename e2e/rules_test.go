package e2e_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/scope"
)

// commonFinding has the fields that the webhook, check and scan all report.
type commonFinding struct{ Rule, Action, Kind, Name, Message string }

// Each rule has a file in testdata/rules with an object named "failing" and one named "passing".
// They are applied in audit mode, so that scan sees them just as check does.
func TestTheWebhookCheckAndScanGiveTheSameFindings(t *testing.T) {
	t.Parallel()
	s := shared(t)
	s.GitHub.Deprecate("2.111.0", scope.Deprecation{Runtime: time.Now().Add(-time.Hour)})
	require.NoError(t, errors.Join(
		s.Gitea.CreateRepo("acme/fixture-archived"), s.Gitea.ArchiveRepo("acme/fixture-archived"),
		s.Gitea.CreateRepo("acme/fixture-old-name"), s.Gitea.RenameRepo("acme/fixture-old-name", "acme/fixture-new-name"),
		s.Gitea.CreateOrg("guests"), s.Gitea.CreateRepo("guests/fixture"),
	))

	rules := s.Run(t.Context(), "", s.Binary, "explain")
	require.NoError(t, rules.Err)
	lines := strings.Split(strings.TrimSpace(rules.Stdout), "\n")[1:]
	require.NotEmpty(t, lines)
	for _, line := range lines {
		rule := strings.Fields(line)[0]
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			s.compareCallers(t, rule)
		})
	}
}

var namespacePrefix = regexp.MustCompile(`# Namespace prefix: (\w+)`)

func (s stack) compareCallers(t *testing.T, rule string) {
	fixture, prefix := checkoutFile(t, "e2e/testdata/rules/"+rule+".yaml"), "ci"
	require.Regexp(t, `name: passing\b`, fixture)
	if m := namespacePrefix.FindStringSubmatch(fixture); m != nil {
		prefix = m[1]
	}
	ns := s.namespace(t, prefix, audit)
	fixture = strings.ReplaceAll(fixture, "NAMESPACE", ns.name)
	ns.applyFixture(fixture)

	// One that fails for a rule at admission may be broken in a live cluster as well.
	atAdmission := func(all []commonFinding) []commonFinding {
		return slices.DeleteFunc(slices.Clone(all), func(f commonFinding) bool { return f.Action == "report" })
	}
	eventually(t, func(c *assert.CollectT) {
		scanned := ns.findingsOf(c, "", "scan")
		assert.True(c, slices.ContainsFunc(scanned, func(f commonFinding) bool {
			return f.Rule == rule && strings.HasPrefix(f.Name, "failing")
		}), "%+v", scanned)
		assert.False(c, slices.ContainsFunc(scanned, func(f commonFinding) bool {
			return strings.HasPrefix(f.Name, "passing")
		}), "%+v", scanned)

		checked := ns.findingsOf(c, fixture, "check", "--cluster", "-f", "-")
		assert.ElementsMatch(c, atAdmission(scanned), checked)
		assert.ElementsMatch(c, checked, ns.webhookFindings(c, fixture))
	})
}

// applyFixture applies a fixture, and then the status of each object that has one.
func (ns space) applyFixture(fixture string) {
	require.NoError(ns.t, ns.applyYAML(fixture).Err)
	for document := range strings.SplitSeq(fixture, "---\n") {
		var object struct {
			Kind     string
			Metadata struct{ Name string }
			Status   json.RawMessage
		}
		require.NoError(ns.t, yaml.Unmarshal([]byte(document), &object))
		if object.Status != nil {
			require.NoError(ns.t, ns.kubectl("patch", object.Kind, object.Metadata.Name,
				"--subresource=status", "--type=merge", "-p", `{"status":`+string(object.Status)+`}`).Err)
		}
	}
}

// ages differ between two callers, by the time between their calls.
var ages = regexp.MustCompile(`Released for \w+|let go just now`)

func (ns space) findingsOf(c *assert.CollectT, stdin string, args ...string) []commonFinding {
	result := ns.Run(ns.t.Context(), stdin, ns.Binary,
		append(args, "-n", ns.name, "--config", ns.ConfigFile, "-o", "json")...)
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
