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
		"for good while everything looks healthy. The rule refuses a runner's claim, a claim that nothing explains yet, and a runner StatefulSet that would create such a claim. " +
		"If the old volume may still be deleted (policy Delete, let go under 2 minutes ago), the request is held for up to 5 seconds for it to go. " +
		"It only warns about a claim that another controller owns or that only other workloads use, and about a restore: from a snapshot, a clone, another volume or Velero. Generic ephemeral claims are admitted.",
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
	// Reserved is set if another, free volume is reserved for the new claim, as a restore does.
	Reserved bool
}

// ClaimUsers says which of a namespace's workloads make or mount a claim.
type ClaimUsers struct {
	Runner bool
	Other  string // a workload that is no runner, such as "StatefulSet postgres"
	// StatefulSet is a runner that makes the claim, and backs off while it is refused.
	StatefulSet string
}

// IsGenericEphemeral reports whether a claim belongs to one pod, which reuses the name by design.
func IsGenericEphemeral(w *runner.Workload) bool {
	owner := w.Metadata.Controller()
	return owner != nil && owner.Kind == runner.KindPod && owner.APIVersion == "v1"
}

// WorthHolding reports whether all that stands in a claim's way may go by itself.
func (s *Subject) WorthHolding() bool {
	inTheWay := s.inTheWay()
	return s.IsClaim() && len(inTheWay) > 0 && s.otherOwner() == "" && !slices.ContainsFunc(inTheWay, func(p Predecessor) bool {
		return !p.leaving(s.Now) || s.restores(p)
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

func (s *Subject) restores(p Predecessor) bool {
	metadata, claim, _ := s.newClaim(p)
	return claim.DataSource != nil || claim.DataSourceRef != nil || claim.VolumeName != "" && claim.VolumeName != p.Name ||
		metadata.Labels.VeleroRestore != "" || s.Metadata.Labels.VeleroRestore != "" && !s.Exists || p.Reserved
}

// otherOwner names what a claim evidently belongs to, if that is no runner.
func (s *Subject) otherOwner() string {
	if !s.IsClaim() || s.ClaimUsers.Runner {
		return ""
	}
	if owners := s.Metadata.Owners; len(owners) > 0 && s.ClaimUsers.Other == "" {
		return owners[0].Kind + " " + owners[0].Name
	}
	return s.ClaimUsers.Other
}

// IsRunnersVolume reports whether a pod's volume serves the runner, and not a program that runs beside it.
func IsRunnersVolume(w *runner.Workload, volume string) bool {
	others := w.ForeignContainers()
	var byRunner, byOther bool
	for _, c := range w.Containers {
		if c.Uses(volume) {
			isOther := slices.Contains(others, c.Name) && !slices.Contains(w.RunnerContainers(), c)
			byRunner, byOther = byRunner || !isOther, byOther || isOther
		}
	}
	return w.IsRunner() && (byRunner || !byOther)
}

func checkClaimReuse(s *Subject) []Finding {
	var findings []Finding
	for _, p := range s.inTheWay() {
		findings = append(findings, reuseFinding(s, p))
	}
	if last := len(findings) - 1; last >= 0 && s.MorePredecessors > 0 {
		findings[last].Remedy = lines(findings[last].Remedy,
			"Not shown: "+Count(s.MorePredecessors, "more such volume")+". List them with: kubectl get pv")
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
	_, _, field := s.newClaim(p)
	belongs := "volume " + p.describe(s.Now) + " still belongs to an earlier claim named " + word(p.Claim.Name)
	f := Finding{Field: field, Message: belongs + ", and a new claim of that name would strand it", Remedy: waysOn(s, p)}
	switch {
	case s.restores(p):
		f.Action, f.Message = Warn, belongs+", and this restore leaves it behind"
		f.Remedy = lines(slices.Concat([]string{"Discard or abandon the old volume once the restore has worked."}, p.discard(), p.abandon())...)
	case s.otherOwner() != "":
		f.Action, f.Message = Warn, belongs+", and this claim of "+quote(s.otherOwner())+" leaves it behind"
		f.Remedy = lines(slices.Concat([]string{"If you need the old volume's data, copy it to the new one. Then:"},
			p.discard(), p.abandon())...)
	case s.IsClaim() && s.Unknown&Volumes != 0:
		f.Action = Warn // it may belong to something else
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
	waiting := s.ClaimUsers.StatefulSet
	if !s.IsClaim() && s.Exists {
		waiting = s.Metadata.Name
	}
	if waiting != "" {
		set := corev1.ObjectReference{Kind: runner.KindStatefulSet, Namespace: s.Metadata.Namespace, Name: waiting}
		steps = append(steps, "Then end the StatefulSet's back-off, which can last 17 minutes:",
			kubectl("annotate", set, "--overwrite", "retried-at="+s.Now.UTC().Format("20060102T150405.000Z")))
	}
	return lines(steps...)
}

// abandonFromClaim needs no rights on volumes. One annotation has to name every volume that is in the claim's way.
func abandonFromClaim(s *Subject, p Predecessor) []string {
	if s.MorePredecessors > 0 {
		return nil
	}
	metadata, _, _ := s.newClaim(p)
	names := strings.FieldsFunc(metadata.Annotations[runner.AbandonedAnnotation], func(r rune) bool { return r == ',' || r <= ' ' })
	names = slices.DeleteFunc(names, func(name string) bool { return strings.EqualFold(name, "true") })
	for _, other := range s.Predecessors {
		if other.Template == p.Template && !slices.Contains(names, other.Name) {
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
