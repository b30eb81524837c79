package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/e2e/sandbox"
)

// checkJSON runs check on a manifest, with the stack's configuration.
func (ns space) checkJSON(manifest string) scanReport {
	ns.t.Helper()
	report := scanReport{Result: ns.Run(ns.t.Context(), manifest, ns.Binary,
		"check", "-f", "-", "-n", ns.name, "--config", ns.ConfigFile, "-o", "json")}
	require.NoError(ns.t, json.Unmarshal([]byte(report.Stdout), &report), report.Stderr)
	return report
}

func snippetsOf(f scanFinding) (text string) {
	for _, step := range remedySteps(f.Remedy) {
		text += step.snippet
	}
	return text
}

func TestNoSnippetOffersToOverwriteAPermanentSecret(t *testing.T) {
	t.Parallel()
	ns, manifest := shared(t).namespaceFor(t, "harm/remedy-overwrites-permanent-secret.yaml", enforce)
	start := strings.Index(manifest, "apiVersion: apps/v1") // the webhook does not see the script before it
	require.Positive(t, start)
	workload := manifest[start:]
	for _, variable := range []string{"RUNNER_SECRET", "RUNNER_TOKEN", "GITHUB_PAT", "ADMIN_TOKEN", "APP_PRIVATE_KEY"} {
		finding := ns.checkJSON(strings.ReplaceAll(workload, "RUNNER_SECRET", variable)).about("token-slot-unknown")["worker"]
		assert.Regexp(t, `token-env: "?none"?`, snippetsOf(finding), variable)
		assert.NotContains(t, snippetsOf(finding), variable)
	}
}

func TestAnEnvFromSecretIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	ns, manifest := shared(t).namespaceFor(t, "harm/envfrom-pat-in-same-file.yaml", enforce)
	applied := ns.applyYAML(manifest)
	assert.Contains(t, applied.Stderr, "token-slot-unknown")
	assert.Contains(t, applied.Stderr, "forge-login")
	assert.NotContains(t, applied.Stderr, "CONTAINER/VARIABLE\"")
}

func TestNoAdviceLeadsToARefusal(t *testing.T) {
	t.Parallel()
	ns, manifest := shared(t).namespaceFor(t, "harm/advice-leads-to-refusal.yaml", enforce)
	report := ns.checkJSON(manifest)
	require.Len(t, report.Runners, 1)
	for _, finding := range report.Findings {
		if snippets := snippetsOf(finding); strings.Contains(snippets, scopeKey) {
			assert.Contains(t, snippets, "token-env", "%s: the scope alone is refused", finding.Rule)
		}
	}
	assert.Empty(t, report.about("token-expires"), "it gets a new token at each start")
}

func TestAnUnknownImageDrawsAWarningAboutTheAddedVariable(t *testing.T) {
	t.Parallel()
	ns, manifest := shared(t).namespaceFor(t, "harm/own-image-other-variables.yaml", enforce)
	applied := ns.applyYAML(manifest)
	require.NoError(t, applied.Err)
	assert.Contains(t, strings.Join(applied.Warnings(), "\n"), "GITEA_RUNNER_REGISTRATION_TOKEN")
}

func TestAForgeOfAnotherTypeIsNeverOffered(t *testing.T) {
	t.Parallel()
	ns, manifest := shared(t).namespaceFor(t, "advice/github-runner-at-unknown-address.yaml", enforce)
	finding := ns.checkJSON(manifest).about("forge-unknown")["runner"]
	require.NotEmpty(t, finding.Remedy)
	assert.NotRegexp(t, "gitea|forgejo", snippetsOf(finding))
}

func TestARunnerIsNeverPairedWithAForgeOfAnotherType(t *testing.T) {
	t.Parallel()
	const forgeKey = "runnergate.io/forge"
	gitea := giteaRunner("runner", "acme/widgets")
	github := gitea.withImage("myoung34/github-runner")
	at := func(variable, url string) corev1.EnvVar { return corev1.EnvVar{Name: variable, Value: url} }
	for name, c := range map[string]struct {
		prefix string // of a namespace that is granted the wrong forge
		runner template
	}{
		"Gitea runner, GitHub by name": {"github", gitea.annotated(forgeKey, "github").
			withEnv(at("GITEA_INSTANCE_URL", "https://git.elsewhere.example.com"))},
		"Gitea runner, GitHub by address": {
			"github", gitea.withEnv(at("GITEA_INSTANCE_URL", "https://github.example.com")),
		},
		"Gitea runner, GitHub in the scope": {"github", gitea.annotated(scopeKey, "https://github.example.com/acme/widgets")},
		"GitHub runner, Gitea by name": {"ci", github.annotated(forgeKey, "gitea").
			withEnv(at("REPO_URL", "https://ghe.elsewhere.example.com/acme/widgets"))},
		"GitHub runner, Gitea by address": {"ci", github.withEnv(at("REPO_URL", "https://forge.example.com/acme/widgets"))},
		"GitHub runner, Forgejo by name":  {"forgejo", github.annotated(forgeKey, "forgejo")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := shared(t).namespace(t, c.prefix, enforce)
			denial := ns.apply(c.runner.deployment())
			assertDenied(t, denial, "")
			assert.Regexp(t, "forge-unknown|scope-mismatch", denial.Stderr)

			child := c.runner.pod() // a controller's pod is never refused, but it must get no token
			child.OwnerReferences = controller("apps/v1", "ReplicaSet")
			assert.Empty(t, sandbox.Injections(&ns.preview(child).Spec))
		})
	}
}
