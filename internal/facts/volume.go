package facts

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/slim"
)

// deletionTime is how long a provisioner may take to delete a volume before the volume counts as stuck.
const deletionTime = 2 * time.Minute

// ProvisionerFinalizer holds a volume until its provisioner has deleted the storage.
const ProvisionerFinalizer = "external-provisioner.volume.kubernetes.io/finalizer"

// Volume is the part of a PersistentVolume that the rules read. A replica holds one for every volume in the cluster.
type Volume struct {
	slim.Meta
	UID   types.UID
	Claim types.NamespacedName
	// ClaimUID is empty if the volume is free, or only reserved by name.
	ClaimUID     types.UID
	Policy       corev1.PersistentVolumeReclaimPolicy
	Size         string
	Phase        corev1.PersistentVolumePhase
	PhaseSince   time.Time
	Failure      string // the status message
	Deleted      *metav1.Time
	Abandoned    bool
	HasFinalizer bool // the ProvisionerFinalizer
}

// Predecessor is a volume that still belongs to a deleted claim whose name is about to be used again.
type Predecessor struct {
	*Volume
	// Template is the index of the StatefulSet's claim template that would use the name.
	Template int
	// Replaced is set if a free volume is reserved for the new claim, as in a restore.
	Replaced bool
}

// StrandedVolume is a Released or Failed volume, and what became of its claim.
type StrandedVolume struct {
	*Volume
	Superseded    bool // a live claim has the old one's name
	NamespaceGone bool
	DeletionError string
}

// AbandonedNames returns the volumes that a claim's annotation names.
func AbandonedNames(annotation string) []string {
	return strings.FieldsFunc(strings.ToLower(annotation), func(r rune) bool { return r == ',' || r <= ' ' })
}

// AbandonedBy reports whether the volume is left behind on purpose, by its own annotation or that of the next claim.
func (v *Volume) AbandonedBy(claimAnnotation string) bool {
	return v.Abandoned || slices.Contains(AbandonedNames(claimAnnotation), v.Name)
}

// Released reports whether the volume controller has seen that the claim is gone.
func (v *Volume) Released() bool {
	return v.Phase == corev1.VolumeReleased || v.Phase == corev1.VolumeFailed
}

// Retained reports whether the volume's data is kept when its claim is deleted.
func (v *Volume) Retained() bool { return v.Policy == corev1.PersistentVolumeReclaimRetain }

// IsStranded reports whether the volume has lost its claim, and nothing is dealing with it.
func (v *Volume) IsStranded(now time.Time) bool {
	return v.Released() && v.Claim.Name != "" && !v.Abandoned && !v.BeingDeleted(now)
}

// BeingDeleted reports whether the volume may be about to go by itself.
func (v *Volume) BeingDeleted(now time.Time) bool {
	return v.Deleted != nil && now.Sub(v.Deleted.Time) < deletionTime ||
		!v.Retained() && (!v.Released() || now.Sub(v.PhaseSince) < deletionTime)
}

// Reference identifies the volume.
func (v *Volume) Reference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: object.KindVolume, Name: v.Name, UID: v.UID}
}

// Describe gives the size, policy and age, as in "pv-1 (2Gi, policy Retain, Released for 70d)".
func (v *Volume) Describe(now time.Time) string {
	state := "Released for 0s" // one that is still Bound has only just lost its claim
	if v.Released() {
		state = string(v.Phase) + " for " + phrase.Age(now, v.PhaseSince)
	}
	return phrase.Word(v.Name) + " (" + v.Size + ", policy " + string(v.Policy) + ", " + state + ")"
}
