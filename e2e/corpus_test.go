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

// shape is a row of the corpus's expected.tsv. A cell that does not apply is "-".
type shape struct {
	file, kind, name, flavor string
	runner, needsRecreate    bool
	container, slot, scope   string
}

func shapes(t *testing.T) []shape {
	table := csv.NewReader(strings.NewReader(corpusFile(t, "expected.tsv")))
	table.Comma = '\t'
	rows, err := table.ReadAll()
	require.NoError(t, err)
	require.Greater(t, len(rows), 1)
	var all []shape
	for _, row := range rows[1:] {
		all = append(all, shape{
			file: row[0], kind: row[1], name: row[2], runner: row[3] == "yes", flavor: row[4],
			needsRecreate: row[5] == "yes", container: row[6], slot: row[7], scope: row[8],
		})
	}
	return all
}

// forge returns the prefix of the namespaces that are granted the shape's forge, and its host.
func (s shape) forge() (prefix, host string) {
	switch s.flavor {
	case "forgejo":
		return "forgejo", "forgejo.example.com"
	case "github", "arc-legacy", "arc-scale-set":
		return "github", "github.example.com"
	}
	return "ci", "forge.example.com"
}

func (s shape) injections() []string {
	switch source, variable, _ := strings.Cut(s.slot, ":"); source {
	case "env":
		return []string{s.container + "/" + variable}
	case "file": // the variable wins over the file
		return []string{s.container + "/GITEA_RUNNER_REGISTRATION_TOKEN"}
	}
	return nil
}

func TestEveryShapeGetsItsVerdict(t *testing.T) {
	t.Parallel()
	s := shared(t)
	for _, shape := range shapes(t) {
		t.Run(shape.file, func(t *testing.T) {
			t.Parallel()
			prefix, host := shape.forge()
			ns := s.namespace(t, prefix, enforce)
			manifest := strings.ReplaceAll(corpusFile(t, shape.file), "forge.example.com", host)
			if shape.scope != "-" {
				assertDenied(t, ns.applyYAML(strings.ReplaceAll(manifest, "acme", "nobody"), "--dry-run=server"), "scope-missing")
			}

			applied := ns.applyYAML(manifest)
			require.NoError(t, applied.Err)
			assert.NotContains(t, applied.Stderr, "scope-unverified")
			if shape.kind == "Deployment" {
				recreates := shape.runner && shape.needsRecreate || strings.Contains(manifest, "type: Recreate")
				assert.Equal(t, recreates, ns.get("deployment/"+shape.name, ".spec.strategy.type") == "Recreate")
			}
			switch {
			case !shape.runner:
				assertAdmitted(t, applied)
			case shape.kind == "Deployment" || shape.kind == "StatefulSet":
				assertInjectedOnceDeclared(ns, shape)
			}
		})
	}
}

func assertInjectedOnceDeclared(ns space, shape shape) {
	t := ns.t
	assert.Empty(t, sandbox.Injections(&ns.pod(shape.name).Spec))
	ns.assertNoTokenSecret()

	scope := shape.scope
	if scope == "-" {
		scope = "acme/widgets"
	}
	declare := fmt.Sprintf(`-p={"spec":{"template":{"metadata":{"labels":{"declared":"yes"},"annotations":{%q:%q}}}}}`, scopeKey, scope)
	require.NoError(t, ns.kubectl("patch", shape.kind, shape.name, declare).Err)
	require.NoError(t, ns.kubectl("delete", "pods", "-l=!declared", "--wait=false", "--ignore-not-found").Err) // no pod gets Ready here, so help the rollout along
	pod := ns.podWith("declared", "yes")

	var injected []string
	for _, i := range sandbox.Injections(&pod.Spec) {
		injected = append(injected, i.Container+"/"+i.Variable)
	}
	require.Equal(t, shape.injections(), injected)
	assert.NotContains(t, ns.get(shape.kind+"/"+shape.name, ".spec.template"), sandbox.TokenSecret)
	switch {
	case injected == nil:
		ns.assertNoTokenSecret()
	case shape.flavor == "forgejo":
		assert.Equal(t, scope, ns.Forgejo.ScopeOf(ns.token(pod)))
	case shape.flavor == "github":
		assert.Equal(t, scope, ns.GitHub.ScopeOf(ns.token(pod)))
	default:
		ns.awaitRegistration(pod)
	}
}
