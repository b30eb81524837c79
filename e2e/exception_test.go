package e2e_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/e2e/sandbox"
)

const (
	ignoreKey       = "runnergate.io/ignore"
	ignoreReasonKey = "runnergate.io/ignore-reason"
)

func TestAnExceptionOnALiveRunnerEndsItsFindingAndIsListed(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", unlabelled)
	volumeClaim := claim("cache")
	volumeClaim.Annotations = map[string]string{ignoreKey: "claim-reuse"}
	ns.createAll(giteaRunner("runner", "acme/no-such-repository").deployment(), volumeClaim)
	ns.watchedIn(enforce).awaitGauge("scope-missing", "runner", 1)

	misspelt := ns.kubectl("annotate", "deployment/runner", ignoreKey+"=scope-mising")
	assertDenied(t, misspelt, "Did you mean scope-missing?")
	assertAdmitted(t, ns.kubectl("patch", "deployment/runner", "-p",
		`{"spec": {"template": {"metadata": {"annotations": {"`+ignoreKey+`": "token-literal"}}}}}`), "scope-missing")
	assertAdmitted(t, ns.kubectl("annotate", "deployment/runner",
		ignoreKey+"= Scope-Missing", ignoreReasonKey+"=Back on Monday\x1b[31m"))

	ns.awaitGauge("scope-missing", "runner", 0)
	exceptions := func() float64 { return ns.metric(t, "runnergate_exceptions", sandbox.Labels{"namespace": ns.name}) }
	eventually(t, func(c *assert.CollectT) { assert.InDelta(c, 3, exceptions(), 0) })

	assert.Contains(t, ns.scanText().Stdout,
		"ignored [scope-missing] Deployment "+ns.name+"/runner\n  Back on Monday\\x1b[31m\n")
	type exception struct{ Rule, Kind, Name, Reason string }
	var listed struct{ Exceptions []exception }
	require.NoError(t, json.Unmarshal([]byte(ns.scanJSON().Stdout), &listed))
	assert.ElementsMatch(t, []exception{
		{"scope-missing", "Deployment", "runner", "Back on Monday\x1b[31m"},
		{"token-literal", "Deployment", "runner", "Back on Monday\x1b[31m"},
		{"claim-reuse", "PersistentVolumeClaim", "cache", ""},
	}, listed.Exceptions)

	require.NoError(t, ns.kubectl("delete", "deployment/runner").Err)
	eventually(t, func(c *assert.CollectT) { assert.InDelta(c, 1, exceptions(), 0) })
}

func TestAnExceptionOnAStatefulSetAdmitsItsClaims(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", enforce)
	volume := ns.volumeOf("state-runner-0", "gone")
	require.NoError(t, ns.Client.Create(t.Context(), volume))
	ns.awaitReleased(volume.Name)
	ns.awaitRefusal(claim("state-runner-0"))

	set := giteaRunner("runner", ns.repository(t)).annotated(ignoreKey, "registration-token").statefulSet()
	assertDenied(t, ns.apply(set), "claim-reuse")
	set.Annotations = map[string]string{ignoreKey: "claim-reuse"}
	assertAdmitted(t, ns.apply(set))
	assert.Empty(t, sandbox.Injections(&ns.pod("runner").Spec))
	ns.assertNoTokenSecret()
}

func TestCheckListsExceptionsWithTheirLines(t *testing.T) {
	t.Parallel()
	program, err := binary()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "runner.yaml"), []byte(`apiVersion: v1
kind: Pod
metadata:
  name: runner
  namespace: ci
  annotations:
    runnergate.io/ignore: token-literal
    runnergate.io/ignore-reason: a throwaway forge
spec:
  containers:
    - name: runner
      image: gitea/act_runner:0.2.13
      env: [{name: GITEA_RUNNER_REGISTRATION_TOKEN, value: a123456789012345678901234567890123456789}]
`), 0o600))
	check := exec.CommandContext(t.Context(), program, "check", "runner.yaml")
	check.Dir = dir
	out, err := check.Output()
	require.NoError(t, err, string(out))
	assert.Contains(t, string(out), "runner.yaml:7: ignored [token-literal] Pod ci/runner\n  a throwaway forge\n")
	assert.NotContains(t, string(out), "warn [token-literal]")
}
