package rule

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
)

// ClaimReuse refuses a claim that would hide the volume of an earlier claim of the same name.
var ClaimReuse = &Rule{
	ID:      "claim-reuse",
	Action:  Deny,
	Spared:  UnlessGrown, // only new pods make new claims
	Needs:   facts.Volumes,
	Uses:    facts.ClaimUsers,
	Summary: "A new claim takes the name of an earlier claim whose volume is still there.",
	Why: `Kubernetes binds a volume to a claim's uid, not its name. The new claim gets a new, empty volume, and the old
one stays Released while everything looks healthy. The rule refuses a runner's claim, a claim that no workload uses
yet, and a runner StatefulSet that would create such a claim. If the old volume may still be deleted (policy Delete,
released under 2 minutes ago), the request waits up to 5 seconds for that. The rule only warns about a claim that
another controller owns or that only other workloads use, and about a restore: from a snapshot, a clone, a reserved
volume or Velero. Generic ephemeral claims are admitted.`,
	Example: `# volume pvc-7f3a is Released, and its claimRef still names ci/state-runner-0
kind: PersistentVolumeClaim
metadata:
  name: state-runner-0`,
	Fix: `Rebind the old volume, discard it, or mark it with runnergate.io/abandoned. The message has the commands.
To abandon it from Git, or with no rights on volumes, set runnergate.io/abandoned on the new claim or claim template
to the volume's name (or several, with commas).`,
	check: checkClaimReuse,
	ifUnknown: func(*facts.Subject) []Finding {
		return finding("metadata.name", "the volumes could not be read, so an earlier claim's volume may be left behind",
			"Look for Released volumes with: kubectl get pv")
	},
}

func checkClaimReuse(s *facts.Subject) (findings []Finding) {
	for _, p := range s.Predecessors {
		findings = append(findings, reuseFinding(s, p))
	}
	if last := len(findings) - 1; last >= 0 && s.MorePredecessors > 0 {
		findings[last].Remedy += "\nNot shown: " + phrase.Count(s.MorePredecessors, "more such volume") +
			". List them with: kubectl get pv"
	}
	return findings
}

func reuseFinding(s *facts.Subject, p facts.Predecessor) Finding {
	claim, field := object.Template{Metadata: s.Metadata, Spec: s.Spec}, "metadata.name"
	if !s.IsClaim() {
		claim, field = s.Spec.ClaimTemplates[p.Template], claimTemplateField(p.Template)
	}
	belongs := "volume " + p.Describe(s.Now) + " still belongs to an earlier claim named " + phrase.Word(p.Claim.Name)
	f := Finding{Field: field, Message: belongs + ", and a new claim of that name would strand it", Remedy: phrase.Lines(
		"Keep, discard or abandon volume "+phrase.Word(p.Name)+", then apply again.",
		remedy.Rebind(p.Volume), remedy.DiscardOrAbandon(p.Volume), abandonFromClaim(s, p, claim), endBackOff(s))}
	switch owner := otherOwner(s); {
	case isRestore(s, p, claim):
		f.Action, f.Message = Warn, belongs+", and this restore leaves it behind"
		f.Remedy = "Discard or abandon the old volume once the restore has worked.\n" + remedy.DiscardOrAbandon(p.Volume)
	case owner != "":
		f.Action, f.Message = Warn, belongs+", and this claim of "+phrase.Quote(owner)+" leaves it behind"
		f.Remedy = "Copy any data that you need from the old volume, then discard or abandon it.\n" +
			remedy.DiscardOrAbandon(p.Volume)
	case s.Lacks(facts.ClaimUsers):
		f.Action = Warn // it may belong to something else
	case p.BeingDeleted(s.Now):
		f.Message, f.Transient = belongs+" and has not been deleted yet", true
		f.Remedy = "Wait a moment for it to go, and try again.\nIf it stays:\n" + f.Remedy
		if !s.IsClaim() {
			f.Action = Warn // the controller retries the claim, which is judged on its own
		}
	}
	return f
}

func claimTemplateField(i int) string { return "spec.volumeClaimTemplates[" + strconv.Itoa(i) + "]" }

func isRestore(s *facts.Subject, p facts.Predecessor, claim object.Template) bool {
	return claim.Spec.DataSource != nil || claim.Spec.DataSourceRef != nil || p.Replaced ||
		claim.Spec.VolumeName != "" && claim.Spec.VolumeName != p.Name || s.Metadata.Labels.VeleroRestore != "" && !s.Exists
}

// otherOwner names what a claim evidently belongs to, if that is no runner.
func otherOwner(s *facts.Subject) string {
	if !s.IsClaim() || s.ClaimUsers.Runner {
		return ""
	}
	if owners := s.Metadata.Owners; len(owners) > 0 && s.ClaimUsers.Other == "" {
		return owners[0].Kind + " " + owners[0].Name
	}
	return s.ClaimUsers.Other
}

// abandonFromClaim needs no rights on volumes. One annotation has to name every volume that is in the claim's way.
func abandonFromClaim(s *facts.Subject, p facts.Predecessor, claim object.Template) string {
	if s.MorePredecessors > 0 {
		return ""
	}
	names := facts.AbandonedNames(claim.Metadata.Annotations[object.AbandonedAnnotation])
	names = slices.DeleteFunc(names, func(name string) bool { return name == "true" })
	for _, other := range s.Predecessors {
		if other.Template == p.Template {
			names = append(names, other.Name)
		}
	}
	slices.Sort(names)
	where := "the new claim"
	if !s.IsClaim() {
		where = claimTemplateField(p.Template) + ". If the StatefulSet exists already, create claim " +
			phrase.Word(p.Claim.Name) + " with this annotation instead"
	}
	value := strconv.Quote(strings.Join(slices.Compact(names), ","))
	return "If you may not edit volumes, abandon it by annotating " + where + ":\n" +
		remedy.YAML("metadata.annotations", object.AbandonedAnnotation, value)
}

func endBackOff(s *facts.Subject) string {
	set := corev1.ObjectReference{Kind: object.KindStatefulSet, Namespace: s.Metadata.Namespace}
	if set.Name = s.ClaimUsers.StatefulSet; !s.IsClaim() && s.Exists {
		set.Name = s.Metadata.Name
	}
	if set.Name == "" {
		return ""
	}
	return "Then end the StatefulSet's back-off, which can last 17 minutes:\n" +
		remedy.Kubectl("annotate", set, "--overwrite", "retried-at="+s.Now.UTC().Format("20060102T150405.000Z"))
}
