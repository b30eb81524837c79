package rule

import (
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
)

// VolumeStranded reports a volume that has outlived its claim.
var VolumeStranded = &Rule{
	ID:      "volume-stranded",
	Action:  Report,
	Needs:   facts.Stranded | facts.Status,
	Summary: "A volume is Released or Failed, and is not going away.",
	Why: `Nothing binds such a volume again, and a provisioner that cannot delete it retries for months. A volume with
policy Delete gets 2 minutes to go. runnergate never deletes a volume or a claim itself.`,
	Example: `NAME       RECLAIM POLICY   STATUS     CLAIM              AGE
pvc-7f3a   Delete           Released   ci/data-runner-0   70d`,
	Fix: `Rebind it, discard it, or mark it with runnergate.io/abandoned. The finding has the commands, and none of them
erases data.`,
	check: checkStranded,
}

func checkStranded(s *facts.Subject) []Finding {
	if s.Lacks(facts.Stranded) {
		return nil
	}
	v, rebind := s.Volume, ""
	message := "volume " + v.Describe(s.Now) + " has outlived claim " + phrase.Word(v.Claim.String())
	switch {
	case v.NamespaceGone:
		message += ", whose namespace is gone"
	case v.Superseded:
		message += ", and a new claim of that name has superseded it"
	default:
		message, rebind = message+", and no claim has superseded it", remedy.Rebind(v.Volume)
	}
	if v.DeletionError != "" {
		message += "; last deletion error: " + phrase.Quote(v.DeletionError)
	}
	return finding("status.phase", message, "Do one of these with the volume.", rebind, remedy.DiscardOrAbandon(v.Volume))
}
