package sandbox

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	driver               = "storage.example.com"
	provisionerFinalizer = "external-provisioner.volume.kubernetes.io/finalizer"
)

// Provision waits for a claim, makes it a volume as a CSI provisioner would, and
// returns the volume's name once the two are bound. Nothing deletes the volume
// afterwards, so under the policy Delete it imitates a provisioner that is failing.
func (s *Sandbox) Provision(
	ctx context.Context, namespace, claimName string, policy corev1.PersistentVolumeReclaimPolicy,
) (string, error) {
	var claim corev1.PersistentVolumeClaim
	key := client.ObjectKey{Namespace: namespace, Name: claimName}
	if err := Await(ctx, "claim "+claimName, func() error { return s.Client.Get(ctx, key, &claim) }); err != nil {
		return "", err
	}
	if err := s.Client.Create(ctx, volumeFor(&claim, policy)); err != nil {
		return "", err
	}
	return s.AwaitBound(ctx, namespace, claimName)
}

func volumeFor(
	claim *corev1.PersistentVolumeClaim, policy corev1.PersistentVolumeReclaimPolicy,
) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)[:8]
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"pv.kubernetes.io/provisioned-by": driver}},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:                   claim.Spec.AccessModes,
			Capacity:                      claim.Spec.Resources.Requests,
			PersistentVolumeReclaimPolicy: policy,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim",
				Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name},
			},
		},
	}
	if policy == corev1.PersistentVolumeReclaimDelete {
		volume.Finalizers = []string{provisionerFinalizer}
	}
	return volume
}

// AwaitBound waits for a claim to exist and be bound, and returns its volume's name.
func (s *Sandbox) AwaitBound(ctx context.Context, namespace, claimName string) (string, error) {
	var claim corev1.PersistentVolumeClaim
	err := Await(ctx, "claim "+claimName+" to be bound", func() error {
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: claimName}, &claim); err != nil {
			return err
		}
		if claim.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("it is %s", claim.Status.Phase)
		}
		return nil
	})
	return claim.Spec.VolumeName, err
}
