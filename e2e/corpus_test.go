package e2e_test

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/e2e/sandbox"
)

// corpusRow is a row of the corpus's expected.tsv. A cell that does not apply is "-".
type corpusRow struct {
	file, kind, name, flavor string
	runner, needsRecreate    bool
	container, slot, scope   string
}

func corpusRows(t *testing.T) []corpusRow {
	table := csv.NewReader(strings.NewReader(corpusFile(t, "expected.tsv")))
	table.Comma = '\t'
	rows, err := table.ReadAll()
	require.NoError(t, err)
	require.Greater(t, len(rows), 1)
	var all []corpusRow
	for _, row := range rows[1:] {
		all = append(all, corpusRow{
			file: row[0], kind: row[1], name: row[2], runner: row[3] == "yes", flavor: row[4],
			needsRecreate: row[5] == "yes", container: row[6], slot: row[7], scope: row[8],
		})
	}
	return all
}

// forge returns the prefix of the namespaces that are granted the row's forge, and its host.
func (s corpusRow) forge() (prefix, host string) {
	switch s.flavor {
	case "forgejo":
		return "forgejo", "forgejo.example.com"
	case "github", "arc-legacy", "arc-scale-set":
		return "github", "github.example.com"
	}
	return "ci", "forge.example.com"
}

func (s corpusRow) injections() []string {
	switch source, variable, _ := strings.Cut(s.slot, ":"); source {
	case "env":
		return []string{s.container + "/" + variable}
	case "file": // the variable wins over the file
		return []string{s.container + "/GITEA_RUNNER_REGISTRATION_TOKEN"}
	}
	return nil
}

func TestEveryCorpusManifestGetsItsExpectedResult(t *testing.T) {
	t.Parallel()
	s := shared(t)
	for _, row := range corpusRows(t) {
		t.Run(row.file, func(t *testing.T) {
			t.Parallel()
			prefix, host := row.forge()
			ns := s.namespace(t, prefix, enforce)
			manifest := strings.ReplaceAll(corpusFile(t, row.file), "forge.example.com", host)
			if row.scope != "-" {
				assertDenied(t, ns.applyYAML(strings.ReplaceAll(manifest, "acme", "nobody"), "--dry-run=server"), "scope-missing")
			}

			applied := ns.applyYAML(manifest)
			require.NoError(t, applied.Err)
			assert.NotContains(t, applied.Stderr, "scope-unverified")
			if row.kind == "Deployment" {
				recreates := row.runner && row.needsRecreate || strings.Contains(manifest, "type: Recreate")
				assert.Equal(t, recreates, ns.get("deployment/"+row.name, ".spec.strategy.type") == "Recreate")
			}
			switch {
			case !row.runner:
				assertAdmitted(t, applied)
			case row.kind == "Deployment" || row.kind == "StatefulSet":
				assertInjectedOnceDeclared(ns, row)
			}
		})
	}
}

func assertInjectedOnceDeclared(ns space, row corpusRow) {
	t := ns.t
	assert.Empty(t, sandbox.Injections(&ns.pod(row.name).Spec))
	ns.assertNoTokenSecret()

	scope := row.scope
	if scope == "-" {
		scope = "acme/widgets"
	}
	declare := fmt.Sprintf(`-p={"spec":{"template":{"metadata":{"labels":{"declared":"yes"},"annotations":{%q:%q}}}}}`,
		scopeKey, scope)
	require.NoError(t, ns.kubectl("patch", row.kind, row.name, declare).Err)
	// No pod becomes Ready here, so the rollout only proceeds once the old pods are deleted.
	require.NoError(t, ns.kubectl("delete", "pods", "-l=!declared", "--wait=false", "--ignore-not-found").Err)
	pod := ns.podWith("declared", "yes")

	var injected []string
	for _, i := range sandbox.Injections(&pod.Spec) {
		injected = append(injected, i.Container+"/"+i.Variable)
	}
	require.Equal(t, row.injections(), injected)
	assert.NotContains(t, ns.get(row.kind+"/"+row.name, ".spec.template"), sandbox.TokenSecret)
	switch {
	case injected == nil:
		ns.assertNoTokenSecret()
	case row.flavor == "forgejo":
		assert.Equal(t, scope, ns.Forgejo.ScopeOf(ns.token(pod)))
	case row.flavor == "github":
		assert.Equal(t, scope, ns.GitHub.ScopeOf(ns.token(pod)))
	default:
		ns.awaitRegistration(pod)
	}
}
