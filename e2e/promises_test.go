package e2e_test

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/e2e/sandbox"
)

func TestStoppingOrRemovingARunnerIsNeverDenied(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	repository := ns.repository(t)
	runner := giteaRunner("runner", repository).deployment()
	runner.Spec.Replicas = new(int32(3))
	runner.Finalizers = []string{"example.com/hold"}
	assertAdmitted(t, ns.apply(runner, "--server-side"))
	ns.deleteRepository(repository)

	// What would make things worse is refused.
	assertDenied(t, ns.kubectl("patch", "deployment/runner", `-p={"spec":{"template":{"spec":{"hostname":"new"}}}}`),
		"scope-missing")
	assertDenied(t, ns.kubectl("scale", "deployment/runner", "--replicas=4"), "scope-missing")

	// Flux's pass over an unchanged object is not, nor any step towards removal.
	assertAdmitted(t, ns.apply(runner, "--server-side", "--dry-run=server"), "scope-missing")
	assertAdmitted(t, ns.kubectl("label", "deployment/runner", "team=ci"), "scope-missing")
	assertAdmitted(t, ns.kubectl("patch", "deployment/runner", `-p={"spec":{"replicas":2}}`), "scope-missing")
	assertAdmitted(t, ns.kubectl("scale", "deployment/runner", "--replicas=1"))
	require.NoError(t, ns.kubectl("delete", "deployment/runner", "--cascade=foreground", "--wait=false").Err)
	require.NoError(t, ns.kubectl("patch", "deployment/runner",
		`-p={"metadata":{"$deleteFromPrimitiveList/finalizers":["example.com/hold"]}}`).Err)
	require.NoError(t, ns.kubectl("wait", "--for=delete", "deployment/runner", "--timeout=2m").Err)
}

func TestItDeniesTheAppliedObjectNeverItsChildren(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	repository := ns.repository(t)
	paused := giteaRunner("paused", repository).deployment()
	paused.Spec.Paused = true
	assertAdmitted(t, ns.apply(paused))
	assertAdmitted(t, ns.apply(giteaRunner("drained", repository).statefulSet()))
	assertAdmitted(t, ns.apply(giteaRunner("nightly", repository).cronJob()))
	evicted := ns.pod("drained")
	ns.deleteRepository(repository)
	assertDenied(t, ns.apply(giteaRunner("bare", repository).pod()), "scope-missing")

	require.NoError(t, ns.kubectl("delete", "pod", evicted.Name).Err)
	assert.NotEqual(t, evicted.UID, ns.pod("drained").UID, "a StatefulSet's pod")

	require.NoError(t, ns.kubectl("rollout", "resume", "deployment/paused").Err)
	assert.Equal(t, "ReplicaSet", ns.pod("paused").OwnerReferences[0].Kind)

	require.NoError(t, ns.kubectl("create", "job", "now", "--from=cronjob/nightly").Err)
	assert.Equal(t, "Job", ns.pod("nightly").OwnerReferences[0].Kind)
}

func TestNoTokenLeaks(t *testing.T) {
	t.Parallel()
	s := shared(t)

	t.Run("into specs, messages, Events, logs or metrics", func(t *testing.T) {
		ns := s.namespace(t, "ci", enforce)
		repository := ns.repository(t)
		applied := ns.apply(giteaRunner("runner", repository).deployment())
		token := ns.token(ns.pod("runner"))

		// A token that a user has pasted into a manifest draws a finding, which must not repeat it.
		trial := s.namespace(t, "ci", audit)
		pasted := giteaRunner("pasted", repository).withEnv(corev1.EnvVar{
			Name: "GITEA_RUNNER_REGISTRATION_TOKEN", Value: token,
		})
		warned := trial.apply(pasted.deployment())
		trial.awaitEvent("pasted", "token-literal")

		seen := map[string]string{
			"kubectl": applied.Stderr + warned.Stderr,
			"objects": ns.kubectl("get", "all", "-o=yaml").Stdout,
			"events":  ns.kubectl("get", "events", "-A", "-o=json").Stdout,
		}
		for _, replica := range s.Replicas() {
			metrics, err := replica.Metrics(t.Context())
			require.NoError(t, err)
			seen["metrics"] += metrics
			seen["logs"] += replica.Log()
		}
		for place, text := range seen {
			require.NotEmpty(t, text, place)
			for _, secret := range []string{token, base64.StdEncoding.EncodeToString([]byte(token)), s.Gitea.Token} {
				assert.NotContains(t, text, secret, place)
			}
		}
	})

	t.Run("to a namespace without a grant", func(t *testing.T) {
		guest := s.namespace(t, "guest", enforce)
		existing := guest.apply(giteaRunner("runner", "acme/widgets").pod())
		missing := guest.apply(giteaRunner("runner", "acme/nothing").pod())
		assertDenied(t, existing, "scope-not-granted")
		assert.Equal(t, strings.ReplaceAll(existing.Stderr, "widgets", "nothing"), missing.Stderr,
			"the answer must not reveal what exists")

		// A pod that claims a controller is admitted, but gets no token by copying a reference.
		copied := s.namespace(t, "ci", enforce).preview(giteaRunner("runner", "acme/widgets").pod())
		child := giteaRunner("child", "acme/widgets").withEnv(copied.Spec.Containers[0].Env...).pod()
		child.OwnerReferences = controller("apps/v1", "ReplicaSet")
		assertAdmitted(t, guest.apply(child), "scope-not-granted")
		guest.assertNoTokenSecret()
	})

	t.Run("to a URL from a manifest", func(t *testing.T) {
		var calls atomic.Int32
		elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
		defer elsewhere.Close()
		ns := s.namespace(t, "ci", enforce)
		runner := giteaRunner("runner", "acme/widgets").withEnv(corev1.EnvVar{
			Name: "GITEA_INSTANCE_URL", Value: elsewhere.URL,
		})
		assertDenied(t, ns.apply(runner.pod()), "forge-unknown")
		assertDenied(t, ns.apply(giteaRunner("runner", elsewhere.URL+"/acme/widgets").pod()), "forge-unknown")
		assert.Zero(t, calls.Load())
		ns.assertNoTokenSecret()
	})
}

func TestItNeverDeletesData(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	volume := "pv/" + ns.strand("data", corev1.PersistentVolumeReclaimRetain)
	version := ns.get(volume, ".metadata.resourceVersion")
	assertDenied(t, ns.apply(claim("data")), "claim-reuse")
	assert.Equal(t, version, ns.get(volume, ".metadata.resourceVersion"))

	// Nor could it: its account may change nothing but its own Secret, its own Report and Events.
	rights := ns.kubectl("--kubeconfig", ns.ServerKubeconfig, "auth", "can-i", "--list", "--no-headers")
	require.NoError(t, rights.Err)
	var writes []string
	for line := range strings.Lines(rights.Stdout) {
		verbs := strings.NewReplacer("get", "", "list", "", "watch", "").Replace(line[strings.LastIndex(line, "["):])
		if strings.Trim(verbs, "[] \n") != "" && !strings.HasPrefix(line, "selfsubject") {
			writes = append(writes, strings.Join(strings.Fields(line), " "))
		}
	}
	assert.ElementsMatch(t, []string{
		"events.events.k8s.io [] [] [create patch]",
		"reports.openreports.io [] [runnergate] [list create patch delete]",
		"secrets [] [runnergate-tokens] [get list watch create patch]",
	}, writes)
}

func TestReapplyingChangesNothing(t *testing.T) {
	t.Parallel()
	s := shared(t)
	for name, manifest := range map[string]string{
		"no strategy":   exampleFile(t, "runner.yaml"),
		"RollingUpdate": corpusFile(t, "02-gitea-rootless-explicit-rolling.yaml"),
	} {
		for _, side := range []string{"--server-side=false", "--server-side=true"} {
			t.Run(name+" "+side, func(t *testing.T) {
				ns := s.namespace(t, "ci", enforce)
				require.NoError(t, ns.applyYAML(manifest, side).Err)
				require.JSONEq(t, `{"type":"Recreate"}`, ns.get("deployments", ".items[0].spec.strategy"))
				require.NoError(t, ns.kubectl("wait", "deployments", "--all", "--for=jsonpath={.status.updatedReplicas}=1",
					"--timeout=2m").Err)
				// The controller goes on writing the status, so the resourceVersion proves nothing.
				const applied = `.items[0].metadata['uid','generation','labels','annotations']}{.items[0].spec}` +
					`{.items[0].metadata.managedFields[?(@.manager!="kube-controller-manager")]`
				before := ns.get("deployments", applied)
				require.Contains(t, before, "Recreate")

				require.NoError(t, ns.applyYAML(manifest, side).Err)
				require.NoError(t, ns.applyYAML(manifest, side).Err)
				diff := ns.Kubectl(t.Context(), manifest, "-n", ns.name, "diff", side, "-f", "-")
				require.NoError(t, diff.Err, diff.Stdout)
				after := ns.get("deployments", applied)
				// Here kubectl sends a patch. The API server dates it before the webhook undoes it, and may keep that date.
				if name == "RollingUpdate" && side == "--server-side=false" {
					date := regexp.MustCompile(`"time":"[^"]*"`)
					before, after = date.ReplaceAllString(before, ""), date.ReplaceAllString(after, "")
				}
				assert.Equal(t, before, after)
			})
		}
	}

	t.Run("a pod gains one variable, once, and a dry run writes nothing", func(t *testing.T) {
		ns := s.namespace(t, "ci", enforce)
		runner := giteaRunner("runner", "acme/widgets").withEnv(corev1.EnvVar{
			Name: "JOIN", Value: "$(GITEA_RUNNER_REGISTRATION_TOKEN)",
		})
		untouched := s.namespace(t, "ci", unlabelled).preview(runner.pod()).Spec
		injected := ns.preview(runner.pod()).Spec
		require.Len(t, sandbox.Injections(&injected), 1)

		runner.Spec = injected
		assert.Equal(t, injected, ns.preview(runner.pod()).Spec)
		injected.Containers[0].Env = injected.Containers[0].Env[1:]
		assert.Equal(t, untouched, injected)
		ns.assertNoTokenSecret()
	})
}
