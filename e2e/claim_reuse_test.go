package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/sandbox"
)

// volumeOf returns a retained volume for a claim. With no uid it is reserved, and with one its claim is gone.
func (ns space) volumeOf(claimName, uid string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: ns.name + "-" + claimName + uid},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:                   claim("").Spec.AccessModes,
			Capacity:                      claim("").Spec.Resources.Requests,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
			ClaimRef:                      &corev1.ObjectReference{Namespace: ns.name, Name: claimName, UID: types.UID(uid)},
			PersistentVolumeSource:        corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}},
		},
	}
}

// withReleasedVolume returns an enforced namespace in which a claim of that name is refused.
func withReleasedVolume(t *testing.T, claimName string) space {
	t.Helper()
	ns := shared(t).namespace(t, "ci", enforce)
	volume := ns.volumeOf(claimName, "gone")
	require.NoError(t, ns.Client.Create(t.Context(), volume))
	ns.awaitReleased(volume.Name)
	ns.awaitRefusal(claim(claimName))
	return ns
}

// awaitRefusal and awaitWarning allow for the server's caches, which may lag behind the cluster.
func (ns space) awaitRefusal(c *corev1.PersistentVolumeClaim) {
	ns.t.Helper()
	require.EventuallyWithT(ns.t, func(t *assert.CollectT) {
		assert.ErrorContains(t, ns.apply(c, "--dry-run=server").Err, "claim-reuse")
	}, settleTimeout, time.Second)
}

func (ns space) awaitWarning(c *corev1.PersistentVolumeClaim) {
	ns.t.Helper()
	require.EventuallyWithT(ns.t, func(t *assert.CollectT) {
		applied := ns.apply(c, "--dry-run=server")
		require.NoError(t, applied.Err)
		assert.Equal(t, []string{"claim-reuse"}, warnedRules(applied))
	}, settleTimeout, time.Second)
}

func TestClaimReuseOnlyWarnsAboutANeighboursClaim(t *testing.T) {
	t.Parallel()
	database := plainPod("postgres").withImage("postgres:17")

	t.Run("a StatefulSet makes it", func(t *testing.T) {
		t.Parallel()
		ns := withReleasedVolume(t, "state-postgres-0")
		assertAdmitted(t, ns.apply(database.statefulSet()))
		ns.pod("postgres")
	})
	t.Run("another controller owns it", func(t *testing.T) {
		t.Parallel()
		owned := claim("data")
		owned.OwnerReferences = controller("postgresql.cnpg.io/v1", "Cluster")
		withReleasedVolume(t, "data").awaitWarning(owned)
	})
	mounting := database.mounting("data")
	for kind, workload := range map[string]client.Object{
		"Deployment": mounting.deployment(), "CronJob": mounting.cronJob(), "Pod": mounting.pod(),
	} {
		t.Run("a "+kind+" mounts it, until a runner does too", func(t *testing.T) {
			t.Parallel()
			ns := withReleasedVolume(t, "data")
			ns.createAll(workload)
			ns.awaitWarning(claim("data"))
			ns.createAll(giteaRunner("runner", "acme/widgets").mounting("data").deployment())
			ns.awaitRefusal(claim("data"))
		})
	}
}

func TestClaimReuseStillRefusesARunnersClaim(t *testing.T) {
	t.Parallel()
	ns := withReleasedVolume(t, "data")
	runner := giteaRunner("runner", "acme/widgets").mounting("data").deployment()
	ns.createAll(runner, plainPod("web").mounting("other").deployment())
	ns.pod("runner")
	assertDenied(t, ns.apply(claim("data")), "claim-reuse")

	owned := claim("data")
	owned.OwnerReferences = []metav1.OwnerReference{
		{APIVersion: "apps/v1", Kind: "Deployment", Name: runner.Name, UID: runner.UID, Controller: new(true)},
	}
	assertDenied(t, ns.apply(owned), "claim-reuse")
}

func TestClaimReuseOnlyWarnsAboutARestore(t *testing.T) {
	t.Parallel()
	t.Run("by Velero", func(t *testing.T) {
		t.Parallel()
		ns, manifest := shared(t).namespaceFor(t, "harm/velero-restore-refused.yaml", enforce)
		volume, restored, _ := strings.Cut(manifest, "\n---\n")
		ns.replay(volume)
		ns.awaitRefusal(claim("forge-data"))
		assertAdmitted(t, ns.applyYAML(restored), "claim-reuse")
	})
	t.Run("by Velero, of a runner's claim", func(t *testing.T) {
		t.Parallel()
		ns := withReleasedVolume(t, "data")
		ns.createAll(giteaRunner("runner", "acme/widgets").mounting("data").deployment())
		restored := claim("data")
		restored.Labels = map[string]string{"velero.io/restore-name": "nightly-1"}
		assertAdmitted(t, ns.apply(restored), "claim-reuse")
	})
	t.Run("into a reserved volume", func(t *testing.T) {
		t.Parallel()
		ns := withReleasedVolume(t, "data")
		require.NoError(t, ns.Client.Create(t.Context(), ns.volumeOf("data", "")))
		ns.awaitWarning(claim("data"))
	})
}

// This test has a stack of its own, since every scan reads all of a cluster's volumes.
func TestManyReleasedVolumesOfOneNameGetAShortRefusal(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{})
	s.StopControllers() // the volume controller takes minutes to release this many
	for _, count := range []int{150, 2000} {
		ns := s.namespace(t, "ci", enforce)
		var creating errgroup.Group
		creating.SetLimit(8)
		for i := range count {
			creating.Go(func() error {
				volume := ns.volumeOf("data", fmt.Sprint("-gone-", i))
				if err := s.Client.Create(t.Context(), volume); err != nil {
					return err
				}
				volume.Status.Phase = corev1.VolumeReleased
				return s.Client.Status().Update(t.Context(), volume)
			})
		}
		require.NoError(t, creating.Wait())

		denial := ns.apply(claim("data"))
		assertDenied(t, denial, "claim-reuse")
		assert.Less(t, len(denial.Stderr), 16<<10, "the length of the denial for %d volumes", count)
	}
}
