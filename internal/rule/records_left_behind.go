package rule

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/scope"
)

// RecordsLeftBehind warns about the records that a runner's earlier pods have left on the forge.
var RecordsLeftBehind = &Rule{
	ID:      "records-left-behind",
	Action:  Warn,
	Needs:   facts.Status | facts.Config | facts.Forge | facts.Records | facts.Stale,
	Summary: "The forge lists offline runners that this workload's earlier pods registered.",
	Why: `A runner that keeps no state registers anew in each pod, and Gitea never removes the old record. The list
grows with every rollout, and hides the runners that are really down.`,
	Example: `runner-7d9f8c6b5-x7k2p   offline
runner-7d9f8c6b5-qm4zd   offline`,
	Fix: `Delete them on the forge, or turn on the stale-runner-records repair for those of later pods. To stop more from
appearing, keep .runner on a claim.`,
	check: checkLeftBehind,
}

// podSuffixes are what each kind's controller adds to its name. A template hash has no vowel, or has a digit.
var podSuffixes = map[string]*regexp.Regexp{
	object.KindDeployment:  regexp.MustCompile(`^-([^aeiou-]{5,10}|[a-z]*\d[a-z\d]*)-[a-z\d]{5}$`),
	object.KindStatefulSet: regexp.MustCompile(`^-\d+$`),
	object.KindDaemonSet:   regexp.MustCompile(`^-[^aeiou-]{5}$`),
	object.KindReplicaSet:  regexp.MustCompile(`^-[^aeiou-]{5}$`),
	object.KindJob:         regexp.MustCompile(`^-[^aeiou-]{5}$`),
	"CronJob":              regexp.MustCompile(`^-\d+-[^aeiou-]{5}$`),
	"ScaledJob":            regexp.MustCompile(`^(-[^aeiou-]{5}){2}$`),
}

func checkLeftBehind(s *facts.Subject) []Finding {
	var names []string
	for _, r := range s.Records {
		suffix, hasPrefix := strings.CutPrefix(r.Name, s.Metadata.Name)
		named := r.Name == s.Name || hasPrefix && podSuffixes[s.Kind] != nil && podSuffixes[s.Kind].MatchString(suffix)
		current := slices.ContainsFunc(s.Pods, func(p *facts.Pod) bool {
			return p.RecordID == r.ID || p.RecordID == 0 && cmp.Or(p.RecordName, s.Name, p.Reference.Name) == r.Name
		})
		stale := slices.ContainsFunc(s.Stale, func(stale scope.Record) bool { return stale.ID == r.ID })
		if stale || r.Status == scope.Offline && named && !current && !s.MayKeepIdentity() {
			names = append(names, r.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	f := Finding{
		Field: "status",
		Message: s.Binding.Describe() + " lists " + phrase.Count(len(names), "offline runner") +
			" named after earlier pods of this " + s.Kind + ", such as " + phrase.Quote(slices.Min(names)),
		Remedy: "Delete them on the forge's runner page, unless another cluster runs the same manifest. " +
			"The stale-runner-records repair deletes those whose pods it has seen.",
	}
	for _, r := range s.Stale {
		f.Deregister = append(f.Deregister, Deregistration{Forge: s.Binding.Forge.Name, Scope: s.Answer.Info, Record: r})
	}
	return []Finding{f}
}
