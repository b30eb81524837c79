// Package remedy writes the commands and YAML that findings offer. Each must be safe to paste.
package remedy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
)

// Kubectl returns an indented command about one object, with its arguments.
func Kubectl(verb string, target corev1.ObjectReference, args ...string) string {
	words := []string{"  kubectl"}
	if target.Namespace != "" {
		words = append(words, "-n", phrase.Word(target.Namespace))
	}
	return strings.Join(slices.Concat(words, []string{verb, resourceOf(target), phrase.Word(target.Name)}, args), " ")
}

// resourceOf names a kind for kubectl, with its group unless it is built in.
func resourceOf(target corev1.ObjectReference) string {
	switch group := target.GroupVersionKind().Group; {
	case target.Kind == object.KindVolume:
		return "pv"
	case target.Kind == object.KindClaim:
		return "pvc"
	case strings.Contains(group, "."):
		return phrase.Word(strings.ToLower(target.Kind) + "." + group)
	}
	return phrase.Word(strings.ToLower(target.Kind))
}

// Rebind keeps the claim's name in claimRef. Without it, any claim of the class could take the data.
func Rebind(v *facts.Volume) string {
	if !v.Retained() || v.Deleted != nil {
		return ""
	}
	return phrase.Lines("Rebind: keep its data, and give it to the next claim of that name (same access mode, no larger).",
		Kubectl("patch", v.Reference(), `--type merge -p '{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}'`))
}

// DiscardOrAbandon sets Retain before it deletes the volume, so that no data is erased.
func DiscardOrAbandon(v *facts.Volume) string {
	var retain, release string
	if !v.Retained() {
		retain = Kubectl("patch", v.Reference(), `-p '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'`)
	}
	if v.HasFinalizer {
		release = Kubectl("patch", v.Reference(),
			`-p '{"metadata":{"$deleteFromPrimitiveList/finalizers":["`+facts.ProvisionerFinalizer+`"]}}'`)
	}
	return phrase.Lines(
		"Discard: remove the volume from the cluster. Any data stays on the storage, for you to delete there.",
		retain, release, Kubectl("delete", v.Reference(), "--ignore-not-found"),
		"Abandon: leave the volume where it is, on purpose.",
		Kubectl("annotate", v.Reference(), "--overwrite", object.AbandonedAnnotation+"=true"))
}
