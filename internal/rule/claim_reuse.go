package rule

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/runner"
)

// ClaimReuse refuses a claim that would hide the volume of an earlier claim of the same name.
var ClaimReuse = &Rule{
	ID:      "claim-reuse",
	Action:  Deny,
	Needs:   Volumes,
	Summary: "A new claim takes the name of an earlier claim whose volume is still there.",
	Why: "Kubernetes binds a volume to a claim's uid, not its name. The new claim gets a new, empty volume, and the old one stays Released " +
		"for good while everything looks healthy. The rule covers every claim in the namespace, and a runner StatefulSet that would create such a claim. " +
		"If the old volume may still be deleted (policy Delete, let go under 2 minutes ago), the request is held for up to 5 seconds for it to go. " +
		"A restore from a snapshot, a clone or another volume only draws a warning. Reserved volumes and generic ephemeral claims are admitted.",
	Example: `# volume pvc-7f3a is Released, and its claimRef still names ci/state-runner-0
kind: PersistentVolumeClaim
metadata:
  name: state-runner-0`,
	Fix: "Rebind the old volume, discard it, or mark it with runnergate.io/abandoned. The message has the commands. " +
		"To abandon it from Git, or with no rights on volumes, set runnergate.io/abandoned on the new claim or claim template to the volume's name (or several, with commas).",
	check: checkClaimReuse,
}

// Predecessor is a volume that still belongs to a vanished claim whose name is about to be used again.
type Predecessor struct {
	*Volume
	// Template is the index of the claim template that would use the name, for a StatefulSet.
	Template int
	// Waiting is a live StatefulSet that is backing off from making the claim, if there is one.
	Waiting string
}

// IsGenericEphemeral reports whether a claim belongs to one pod, which reuses the name by design.
func IsGenericEphemeral(w *runner.Workload) bool {
	owner := w.Metadata.Controller()
	return owner != nil && owner.Kind == runner.KindPod && owner.APIVersion == "v1"
}

// WorthHolding reports whether all that stands in a claim's way may go by itself.
func (s *Subject) WorthHolding() bool {
	inTheWay := s.inTheWay()
	return s.IsClaim() && len(inTheWay) > 0 && !slices.ContainsFunc(inTheWay, func(p Predecessor) bool {
		return !p.leaving(s.Now) || restores(&s.Spec, p)
	})
}

func (s *Subject) newClaim(p Predecessor) (*runner.Metadata, *runner.Spec, string) {
	if s.IsClaim() {
		return &s.Metadata, &s.Spec, "metadata.name"
	}
	template := &s.Spec.ClaimTemplates[p.Template]
	return &template.Metadata, &template.Spec, claimTemplateField(p.Template)
}

func claimTemplateField(i int) string { return "spec.volumeClaimTemplates[" + strconv.Itoa(i) + "]" }

func (s *Subject) inTheWay() []Predecessor {
	return slices.DeleteFunc(slices.Clone(s.Predecessors), func(p Predecessor) bool {
		metadata, _, _ := s.newClaim(p)
		return p.AbandonedGiven(metadata.Annotations[runner.AbandonedAnnotation])
	})
}

func restores(claim *runner.Spec, p Predecessor) bool {
	return claim.DataSource != nil || claim.DataSourceRef != nil || claim.VolumeName != "" && claim.VolumeName != p.Name
}

func checkClaimReuse(s *Subject) []Finding {
	var findings []Finding
	for _, p := range s.inTheWay() {
		findings = append(findings, reuseFinding(s, p))
	}
	if len(findings) == 0 && s.Unknown&Volumes != 0 {
		return []Finding{{
			Action:  Warn,
			Field:   "metadata.name",
			Message: "the volumes could not be read, so an earlier claim's volume may be left behind",
			Remedy:  "Look for Released volumes with: kubectl get pv",
		}}
	}
	return findings
}

func reuseFinding(s *Subject, p Predecessor) Finding {
	_, claim, field := s.newClaim(p)
	belongs := "volume " + p.describe(s.Now) + " still belongs to an earlier claim named " + word(p.Claim.Name)
	f := Finding{Field: field, Message: belongs + ", and a new claim of that name would strand it", Remedy: waysOn(s, p)}
	switch {
	case restores(claim, p):
		f.Action, f.Message = Warn, belongs+", and this restore leaves it behind"
		f.Remedy = lines(slices.Concat([]string{"Discard or abandon the old volume once the restore has worked."}, p.discard(), p.abandon())...)
	case p.leaving(s.Now):
		f.Message = belongs + " and has not been deleted yet"
		f.Remedy = lines("Wait a moment for it to go, and try again.", "If it stays:", f.Remedy)
		if !s.IsClaim() {
			f.Action = Warn // the controller retries the claim, which is judged on its own
		}
	}
	return f
}

func waysOn(s *Subject, p Predecessor) string {
	steps := slices.Concat([]string{"Keep, discard or abandon volume " + word(p.Name) + ", then apply again."}, p.rebind(), p.discard(), p.abandon(), abandonFromClaim(s, p))
	if p.Waiting != "" {
		set := corev1.ObjectReference{Kind: runner.KindStatefulSet, Namespace: s.Metadata.Namespace, Name: p.Waiting}
		steps = append(steps, "Then end the StatefulSet's back-off, which can last 17 minutes:",
			kubectl("annotate", set, "--overwrite", "retried-at="+s.Now.UTC().Format("20060102T150405.000Z")))
	}
	return lines(steps...)
}

// abandonFromClaim needs no rights on volumes. One annotation has to name every volume that is in the claim's way.
func abandonFromClaim(s *Subject, p Predecessor) []string {
	var names []string
	for _, other := range s.Predecessors {
		if other.Template == p.Template && !other.Abandoned && !slices.Contains(names, other.Name) {
			names = append(names, other.Name)
		}
	}
	where := "the new claim"
	if !s.IsClaim() {
		where = claimTemplateField(p.Template) + " or, as a live StatefulSet's templates cannot change, a claim " + word(p.Claim.Name) + " that you create first"
	}
	return []string{
		"Or, with rights in the namespace alone, abandon it by annotating " + where + ":",
		annotationAt("metadata.annotations", runner.AbandonedAnnotation, strings.Join(names, ",")),
	}
}
