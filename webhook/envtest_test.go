package webhook_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/testbed/controlplane"
)

type space struct {
	*suite
	t    *testing.T
	name string
}

func newSpace(t *testing.T, mode config.Mode) space {
	t.Parallel()
	s := realCluster(t)
	return space{s, t, s.namespace(t, mode)}
}

func (ns space) kubectl(stdin string, args ...string) controlplane.Result {
	return ns.Kubectl(ns.t.Context(), stdin, append([]string{"-n", ns.name}, args...)...)
}

func (ns space) apply(manifest string, flags ...string) controlplane.Result {
	return ns.kubectl(manifest, append([]string{"apply", "-f", "-"}, flags...)...)
}

func (ns space) get(object, path string) string {
	return ns.kubectl("", "get", object, "-o=jsonpath={"+path+"}").Stdout
}

func (ns space) await(object, path, want string) {
	require.EventuallyWithT(ns.t, func(c *assert.CollectT) { assert.Contains(c, ns.get(object, path), want) },
		time.Minute, 200*time.Millisecond)
}

func claimYAML(name, mode string) string {
	return `---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: ` + name + `},
  spec: {accessModes: [` + mode + `], resources: {requests: {storage: 1Gi}}}}
`
}

func runnerYAML(scope, strategy string) string {
	return `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: runner}
spec:
  ` + strategy + `
  selector: {matchLabels: {app: runner}}
  template:
    metadata: {labels: {app: runner}, annotations: {runnergate.io/scope: ` + scope + `}}
    spec:
      terminationGracePeriodSeconds: 600
      containers: [{name: runner, image: gitea/act_runner, volumeMounts: [{name: state, mountPath: /data}]}]
      volumes: [{name: state, persistentVolumeClaim: {claimName: state}}]
`
}

func TestARunnerIsSwitchedToRecreateAndItsPodGetsAToken(t *testing.T) {
	ns := newSpace(t, config.Enforce)
	result := ns.apply(claimYAML("state", "ReadWriteOnce") + runnerYAML("acme/widgets", ""))
	require.NoError(t, result.Err)
	assert.Equal(t, []string{"recreate-strategy: Deployment " + ns.name + "/runner was switched to Recreate: " +
		"claim state is ReadWriteOnce, so a rolling update could wait for ever on the old pod's volume. " +
		"Set spec.strategy to {type: Recreate} in Git, with no rollingUpdate."}, result.Warnings())
	assert.JSONEq(t, `{"type":"Recreate"}`, ns.get("deployment/runner", ".spec.strategy"))
	assert.Empty(t, ns.get("deployment/runner", ".spec.template.spec.containers[0].env"))

	ns.await("pods", ".items[*].spec.containers[0].env[0].valueFrom.secretKeyRef.name", "runnergate-tokens")
	key := ns.get("pods", ".items[0].spec.containers[0].env[0].valueFrom.secretKeyRef.key")
	token := ns.kubectl("", "get", "secret/runnergate-tokens", `-o=go-template={{index .data "`+key+`" | base64decode}}`)
	assert.Equal(t, "acme/widgets", ns.forge.ScopeOf(token.Stdout))
}

func TestASharedClaimFromTheSameApplyIsSeen(t *testing.T) {
	ns := newSpace(t, config.Enforce)
	result := ns.apply(claimYAML("state", "ReadWriteMany") + runnerYAML("acme/widgets", ""))
	require.NoError(t, result.Err)
	assert.Empty(t, result.Warnings())
	assert.Equal(t, "RollingUpdate", ns.get("deployment/runner", ".spec.strategy.type"))
}

// Without the patch, the API server refuses this for the rollingUpdate that it defaulted itself.
func TestRecreateCanBeAddedByServerSideApply(t *testing.T) {
	ns := newSpace(t, config.Audit)
	require.NoError(t, ns.apply(runnerYAML("acme/widgets", ""), "--server-side").Err)
	withRecreate := runnerYAML("acme/widgets", "strategy: {type: Recreate}")
	require.ErrorContains(t, ns.apply(withRecreate, "--server-side").Err, "rollingUpdate: Forbidden")

	require.NoError(t, ns.kubectl("", "label", "--overwrite", "namespace", ns.name, config.ModeLabel+"=enforce").Err)
	assert.Eventually(t, func() bool { return ns.apply(withRecreate, "--server-side").Err == nil },
		time.Minute, 200*time.Millisecond)
}

func TestADenialReachesKubectlWhole(t *testing.T) {
	ns := newSpace(t, config.Enforce)
	result := ns.apply(runnerYAML("acme/gone, runnergate.io/tokenenv: none", "strategy: {type: Recreate}"))
	require.ErrorContains(t, result.Err, "Error from server (Forbidden)")
	assert.Contains(t, result.Stderr, "refused Deployment "+ns.name+"/runner:\n")
	assert.Contains(t, result.Stderr,
		"\n[invalid-annotation] spec.template.metadata.annotations[runnergate.io/tokenenv]\n")
	assert.Contains(t, result.Stderr, "Did you mean runnergate.io/token-env?")
	assert.Contains(t, result.Stderr,
		"\n[scope-missing] spec.template.metadata.annotations[runnergate.io/scope]\n  Repository acme/gone does not exist")
}

func TestAPodWithNoTokenYetIsAdmittedAndItsControllerGetsAnEvent(t *testing.T) {
	ns := newSpace(t, config.Audit)
	require.NoError(t, ns.apply(runnerYAML("acme/gone", "replicas: 1")).Err)
	ns.await("events", ".items[?(@.involvedObject.kind=='Deployment')].message",
		"scope-missing: Deployment "+ns.name+"/runner would be refused")
	ns.await("pods", ".items[*].metadata.name", "runner-")

	require.NoError(t, ns.kubectl("", "label", "--overwrite", "namespace", ns.name, config.ModeLabel+"=enforce").Err)
	require.Eventually(t, func() bool {
		return ns.kubectl("", "scale", "deployment/runner", "--replicas=2", "--dry-run=server").Err != nil
	}, time.Minute, 200*time.Millisecond, "scaling up an orphan is refused")
	require.NoError(t, ns.kubectl("", "delete", "pods", "--all").Err)
	ns.await("pods", ".items[*].spec.containers[0].env[0].valueFrom.secretKeyRef.name", "runnergate-tokens")
	ns.await("events", ".items[?(@.involvedObject.kind=='ReplicaSet')].message", "token-unavailable: ")
}

func volumeYAML(ns space, claim, uid, policy string) string {
	return `{apiVersion: v1, kind: PersistentVolume, metadata: {name: ` + ns.name + claim + `},
		spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
		csi: {driver: example.com, volumeHandle: x}, persistentVolumeReclaimPolicy: ` + policy + `,
		claimRef: {namespace: ` + ns.name + `, name: ` + claim + `, uid: "` + uid + `"}}}`
}

func TestVolumesAreJudgedByTheUIDOfTheirClaim(t *testing.T) {
	ns := newSpace(t, config.Enforce)
	for claim, uid := range map[string]string{"stale": "gone", "reserved": ""} {
		require.NoError(t, ns.apply("---\n"+volumeYAML(ns, claim, uid, "Retain")).Err)
	}
	ns.await("pv/"+ns.name+"stale", ".status.phase", "Released")
	require.NoError(t, ns.apply(claimYAML("reserved", "ReadWriteOnce")).Err)
	require.ErrorContains(t, ns.apply(claimYAML("stale", "ReadWriteOnce")).Err, "[claim-reuse]")

	require.NoError(t, ns.kubectl("", "annotate", "pv", ns.name+"stale", "runnergate.io/abandoned=True").Err)
	require.NoError(t, ns.apply(claimYAML("stale", "ReadWriteOnce")).Err, "the annotation counts at once")
}

func TestAClaimIsRefusedForNowWhileItsPredecessorIsBeingDeleted(t *testing.T) {
	ns := newSpace(t, config.Enforce)
	require.NoError(t, ns.apply("---\n"+volumeYAML(ns, "state", "gone", "Delete")).Err)
	ns.await("pv/"+ns.name+"state", ".status.phase", "Released")
	require.ErrorContains(t, ns.apply(claimYAML("state", "ReadWriteOnce")).Err, "try again")
}
