package rule

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/slim"
)

// deletionTime is how long a provisioner may take to delete a volume before it counts as stuck.
const deletionTime = 2 * time.Minute

const provisionerFinalizer = "external-provisioner.volume.kubernetes.io/finalizer"

// Volume is the part of a PersistentVolume that the rules read. A replica holds
// one for every volume in the cluster, so it is kept small.
type Volume struct {
	slim.Meta
	UID   types.UID
	Claim types.NamespacedName
	// ClaimUID is empty if the volume is free, or only reserved by name.
	ClaimUID   types.UID
	Policy     corev1.PersistentVolumeReclaimPolicy
	Size       string
	Phase      corev1.PersistentVolumePhase
	PhaseSince time.Time
	Failure    string // the status message
	Deleted    *metav1.Time
	Abandoned  bool
	// Provisioned is set if deleting the object waits for its provisioner's finalizer.
	Provisioned bool
}

// VolumeOf reduces a PersistentVolume.
func VolumeOf(pv *corev1.PersistentVolume) *Volume {
	abandoned, _ := runner.Annotations(pv.Annotations).Get(runner.AbandonedAnnotation)
	v := &Volume{
		Meta:        slim.MetaOf(pv),
		UID:         pv.UID,
		Policy:      slim.Shared(pv.Spec.PersistentVolumeReclaimPolicy),
		Size:        slim.Shared(pv.Spec.Capacity.Storage().String()),
		Phase:       slim.Shared(pv.Status.Phase),
		PhaseSince:  cmp.Or(pv.Status.LastPhaseTransitionTime, &pv.CreationTimestamp).Time,
		Failure:     pv.Status.Message,
		Deleted:     pv.DeletionTimestamp,
		Abandoned:   strings.EqualFold(abandoned, "true"),
		Provisioned: slices.Contains(pv.Finalizers, provisionerFinalizer),
	}
	if claim := pv.Spec.ClaimRef; claim != nil {
		v.Claim, v.ClaimUID = types.NamespacedName{Namespace: slim.Shared(claim.Namespace), Name: claim.Name}, claim.UID
	}
	return v
}

// AbandonedGiven reports whether the volume is left behind on purpose, by its own annotation or that of the next claim.
func (v *Volume) AbandonedGiven(claimAnnotation string) bool {
	named := strings.FieldsFunc(claimAnnotation, func(r rune) bool { return r == ',' || r <= ' ' })
	return v.Abandoned || slices.ContainsFunc(named, func(name string) bool { return strings.EqualFold(name, v.Name) })
}

// Released reports whether the volume controller has seen that the claim is gone.
func (v *Volume) Released() bool {
	return v.Phase == corev1.VolumeReleased || v.Phase == corev1.VolumeFailed
}

// Reference identifies the volume.
func (v *Volume) Reference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolume", Name: v.Name, UID: v.UID}
}

// letGo returns when the volume lost its claim. One that is still Bound has only just lost it.
func (v *Volume) letGo(now time.Time) time.Time {
	if v.Released() {
		return v.PhaseSince
	}
	return now
}

// leaving reports whether the volume may be about to go by itself.
func (v *Volume) leaving(now time.Time) bool {
	if v.Deleted != nil && now.Sub(v.Deleted.Time) < deletionTime {
		return true
	}
	return !v.retained() && now.Sub(v.letGo(now)) < deletionTime
}

func (v *Volume) retained() bool {
	return v.Policy == corev1.PersistentVolumeReclaimRetain
}

// describe gives the size, policy and age, as in "pv-1 (2Gi, policy Retain, Released for 70d)".
func (v *Volume) describe(now time.Time) string {
	state := string(v.Phase) + " for " + age(now, v.letGo(now))
	if now.Sub(v.letGo(now)) < time.Second {
		state = "let go just now"
	}
	return word(v.Name) + " (" + v.Size + ", policy " + string(v.Policy) + ", " + state + ")"
}

// rebind keeps the claim's name in claimRef: without it, any claim of the class could take the data.
func (v *Volume) rebind() []string {
	if !v.retained() || v.Deleted != nil {
		return nil
	}
	return []string{
		"Rebind: keep its data, and give it to the next claim of that name (same access mode, no larger).",
		kubectl("patch", v.Reference(), `--type merge -p '{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}'`),
	}
}

// discard sets Retain first, so that removing the object cannot erase anything.
func (v *Volume) discard() []string {
	steps := []string{"Discard: remove the volume from the cluster. Any data stays on the storage, for you to delete there."}
	if !v.retained() {
		steps = append(steps, kubectl("patch", v.Reference(), `-p '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'`))
	}
	if v.Provisioned {
		steps = append(steps, kubectl("patch", v.Reference(), `-p '{"metadata":{"$deleteFromPrimitiveList/finalizers":["`+provisionerFinalizer+`"]}}'`))
	}
	return append(steps, kubectl("delete", v.Reference(), "--ignore-not-found"))
}

func (v *Volume) abandon() []string {
	return []string{
		"Abandon: leave the volume where it is, on purpose.",
		kubectl("annotate", v.Reference(), "--overwrite", runner.AbandonedAnnotation+"=true"),
	}
}
