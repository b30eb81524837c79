package rule

import (
	"slices"
	"time"
)

// VolumeStranded reports a volume that has outlived its claim.
var VolumeStranded = &Rule{
	ID:      "volume-stranded",
	Action:  Report,
	Needs:   Volumes,
	Summary: "A volume is Released or Failed, and is not going away.",
	Why: "Nothing binds such a volume again, and a provisioner that cannot delete it retries for months. " +
		"A volume with policy Delete gets 2 minutes to go. runnergate never deletes a volume or a claim itself.",
	Example: `NAME       RECLAIM POLICY   STATUS     CLAIM              AGE
pvc-7f3a   Delete           Released   ci/data-runner-0   70d`,
	Fix:   "Rebind it, discard it, or mark it with runnergate.io/abandoned. The finding has the commands, and none of them erases data.",
	check: checkStranded,
}

// Stranded is a Released or Failed volume, and what became of its claim.
type Stranded struct {
	*Volume
	Superseded    bool // a live claim has the old one's name
	NamespaceGone bool
	DeletionError string
}

// IsStranded reports whether a volume has lost its claim, and nobody is dealing with it.
func (v *Volume) IsStranded(now time.Time) bool {
	return v.Released() && v.Claim.Name != "" && !v.Abandoned && !v.leaving(now)
}

func checkStranded(s *Subject) []Finding {
	if s.Live == nil || s.Live.Stranded == nil {
		return nil
	}
	v := s.Live.Stranded
	message := "volume " + v.describe(s.Now) + " has outlived claim " + word(v.Claim.String())
	var rebind []string
	switch {
	case v.NamespaceGone:
		message += ", whose namespace is gone"
	case v.Superseded:
		message += ", and a new claim of that name has superseded it"
	default:
		message += ", and no claim has superseded it"
		rebind = v.rebind()
	}
	if v.DeletionError != "" {
		message += "; last deletion error: " + quote(v.DeletionError)
	}
	steps := slices.Concat([]string{"Choose one way on for the volume."}, rebind, v.discard(), v.abandon())
	return []Finding{{Field: "status.phase", Message: message, Remedy: lines(steps...)}}
}
