package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/e2e/sandbox"
)

func (ns space) provision(claimName string, policy corev1.PersistentVolumeReclaimPolicy) string {
	ns.t.Helper()
	volume, err := ns.Provision(ns.t.Context(), ns.name, claimName, policy)
	require.NoError(ns.t, err)
	return volume
}

// release deletes a claim, and makes it look as if that was 70 days ago.
func (ns space) release(claimName, volume string) {
	ns.t.Helper()
	require.NoError(ns.t, ns.kubectl("delete", "pvc", claimName).Err)
	require.NoError(ns.t, ns.kubectl("wait", "pv", volume, "--for=jsonpath={.status.phase}=Released", "--timeout=2m").Err)
	then := time.Now().Add(-70 * 24 * time.Hour).Format(time.RFC3339)
	require.NoError(ns.t, ns.kubectl("patch", "pv", volume, "--subresource=status",
		fmt.Sprintf(`-p={"status":{"lastPhaseTransitionTime":%q}}`, then)).Err)
}

// strand returns a volume whose claim is long gone.
func (ns space) strand(claimName string, policy corev1.PersistentVolumeReclaimPolicy) string {
	ns.t.Helper()
	assertAdmitted(ns.t, ns.apply(claim(claimName)))
	volume := ns.provision(claimName, policy)
	ns.release(claimName, volume)
	return volume
}

// paste runs the commands that a denial gives under a heading.
func (ns space) paste(denial, heading string) {
	ns.t.Helper()
	commands := sandbox.Commands(denial, heading)
	require.NotEmpty(ns.t, commands, "nothing under %q in:\n%s", heading, denial)
	require.NoError(ns.t, ns.Shell(ns.t.Context(), strings.Join(commands, "\n")).Err)
}

const runnerClaim = "state-runner-0"

// removeStatefulSet runs a StatefulSet, removes it and its claim, and returns the volume that stays.
func (ns space) removeStatefulSet(pod template, policy corev1.PersistentVolumeReclaimPolicy) string {
	ns.t.Helper()
	assertAdmitted(ns.t, ns.apply(pod.statefulSet()))
	volume := ns.provision(runnerClaim, policy)
	require.NoError(ns.t, ns.kubectl("delete", "statefulset/runner", "--cascade=foreground").Err)
	ns.release(runnerClaim, volume)
	return volume
}

func TestIncidentStrandedVolumes(t *testing.T) {
	t.Parallel()
	s := shared(t)
	runner := giteaRunner("runner", "acme/widgets")

	t.Run("without runnergate", func(t *testing.T) {
		t.Parallel()
		ns := s.namespace(t, "ci", unlabelled)
		old := ns.removeStatefulSet(runner, corev1.PersistentVolumeReclaimDelete)
		assertAdmitted(t, ns.apply(runner.statefulSet()))
		assert.NotEqual(t, old, ns.provision(runnerClaim, corev1.PersistentVolumeReclaimDelete))
		assert.Equal(t, "Released", ns.get("pv/"+old, ".status.phase"))
	})

	for _, c := range []struct {
		policy   corev1.PersistentVolumeReclaimPolicy
		way      string
		oldPhase string // empty once it is gone
	}{
		{corev1.PersistentVolumeReclaimRetain, "Rebind", "Bound"},
		{corev1.PersistentVolumeReclaimRetain, "Discard", ""},
		{corev1.PersistentVolumeReclaimDelete, "Discard", ""},
		{corev1.PersistentVolumeReclaimDelete, "Abandon", "Released"},
	} {
		t.Run(fmt.Sprint(c.policy, " ", c.way), func(t *testing.T) {
			t.Parallel()
			ns := s.namespace(t, "ci", enforce)
			old := ns.removeStatefulSet(runner, c.policy)
			denial := ns.apply(runner.statefulSet())
			assertDenied(t, denial, "claim-reuse")
			assert.Contains(t, denial.Stderr, fmt.Sprintf("%s (1Gi, policy %s, Released for 70d)", old, c.policy))
			assert.Equal(t, c.policy == corev1.PersistentVolumeReclaimRetain, strings.Contains(denial.Stderr, "Rebind"))

			ns.paste(denial.Stderr, c.way)
			assertAdmitted(t, ns.apply(runner.statefulSet()))
			if c.way != "Rebind" {
				ns.provision(runnerClaim, c.policy)
			}
			bound, err := ns.AwaitBound(t.Context(), ns.name, runnerClaim)
			require.NoError(t, err)
			assert.Equal(t, c.way == "Rebind", bound == old)
			assert.Equal(t, c.oldPhase, ns.kubectl("get", "pv", old, "--ignore-not-found", "-o=jsonpath={.status.phase}").Stdout)
		})
	}

	t.Run("the controller's own claim is refused, and the Event has the commands", func(t *testing.T) {
		t.Parallel()
		ns := s.namespace(t, "ci", enforce)
		assertAdmitted(t, ns.apply(runner.statefulSet()))
		old := ns.provision(runnerClaim, corev1.PersistentVolumeReclaimRetain)
		// The claim goes once its pod has gone, and the controller then makes both again.
		require.NoError(t, ns.kubectl("delete", "pvc/"+runnerClaim, "pod/"+ns.pod("runner").Name).Err)
		denial := ns.awaitEvent("runner", "Rebind")
		ns.paste(denial, "Rebind")
		ns.paste(denial, "Then end the StatefulSet's back-off")
		bound, err := ns.AwaitBound(t.Context(), ns.name, runnerClaim)
		require.NoError(t, err)
		assert.Equal(t, old, bound)
	})
}

func TestScalingUpOntoAStrandedVolumeIsRefused(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	ns.strand("state-runner-2", corev1.PersistentVolumeReclaimRetain)
	assertAdmitted(t, ns.apply(giteaRunner("runner", "acme/widgets").statefulSet()))
	assertAdmitted(t, ns.kubectl("scale", "statefulset/runner", "--replicas=2"))
	assertDenied(t, ns.kubectl("scale", "statefulset/runner", "--replicas=3"), "claim-reuse")
}

func TestADuplicateOfALiveClaimIsLeftToTheAPIServer(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	assertAdmitted(t, ns.apply(claim("data")))
	ns.provision("data", corev1.PersistentVolumeReclaimRetain)
	assert.ErrorContains(t, ns.Kubectl(t.Context(), ns.manifest(claim("data")), "-n", ns.name, "create", "-f", "-").Err,
		"AlreadyExists")
}
