package rule

import (
	"slices"
	"time"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
	"runnergate.io/runnergate/internal/scope"
)

// RunnerOffline reports a runner that looks healthy in Kubernetes, but is not connected to its forge.
var RunnerOffline = &Rule{
	ID:      "runner-offline",
	Action:  Report,
	Needs:   facts.Status,
	Uses:    facts.Logs | facts.Forge | facts.Records | facts.Elsewhere,
	Summary: "The runner is Ready, but is not connected to its forge.",
	Why: `Runners have no readiness probe, and retry for ever, so one that takes no jobs stays Ready. Its log shows that
it cannot reach the forge, that its requests for a job fail, or that GitHub has no session for it. Or, after
3 minutes of being Ready, the forge lists it as offline or does not list it.`,
	Example: `level=error msg="failed to fetch task" error="unavailable: dial tcp: i/o timeout"`,
	Fix:     "Read its log, and check the forge and the way to it. Replace a GitHub runner that has lost its session.",
	check:   checkOffline,
}

var offlineCauses = map[facts.Cause]string{
	facts.NoSession: "its log says that GitHub has no registration for it, or has given its session to " +
		"another runner",
	facts.FetchFails:       "its log says that it has failed to fetch tasks",
	facts.ForgeUnreachable: "its log says that it cannot reach the forge",
}

func checkOffline(s *facts.Subject) []Finding {
	pods := s.PodsWhere(func(p *facts.Pod) bool { return p.Ready && offlineCauses[p.Cause] != "" && !s.IsDown(p) })
	if s.ScopeMissing() && !s.ScopeIsOverridable() {
		return nil
	} else if len(pods) == 0 {
		return offlineOnForge(s)
	}
	p := pods[0]
	return finding("status", facts.DescribePods(pods)+" is Ready but takes no jobs: "+offlineCauses[p.Cause],
		offlineRemedy(s, pods))
}

// offlineOnForge leaves out the pods that another rule explains, and those that may still be registering.
func offlineOnForge(s *facts.Subject) []Finding {
	const connectTime = 3 * time.Minute
	pods := s.PodsWhere(func(p *facts.Pod) bool {
		absent := p.ForgeStatus == scope.Offline || p.ForgeStatus == facts.Unlisted && s.Elsewhere.IsZero()
		return absent && p.Ready && s.Now.Sub(p.Since) >= connectTime && !hasOwnRule(p.Cause) && !olderThanScope(s, p)
	})
	if len(pods) == 0 {
		return nil
	}
	what := " lists it as offline"
	if pods[0].ForgeStatus == facts.Unlisted {
		what = " does not list it: it is unlisted there, or registered somewhere else"
	}
	return finding("status", facts.DescribePods(pods)+" is Ready, but "+s.Binding.Describe()+what, offlineRemedy(s, pods))
}

func offlineRemedy(s *facts.Subject, pods []*facts.Pod) string {
	const maxCommands = 10
	p := pods[0]
	switch {
	case p.Cause != facts.NoSession:
		serving := object.ContainerStatus{Name: p.Containers[len(p.Containers)-1].Name}
		return "Read its log, and check the forge and the network on the way to it.\n" + remedy.Logs(p, serving)
	case s.Kind != object.KindScaleSet:
		return remedy.ReplacePod(s, "Replace the pod, and make sure that no other runner has its name or identity.", p)
	}
	steps := []string{"Delete its EphemeralRunner, and ARC makes a new one."}
	for _, r := range s.EphemeralRunners {
		lost := func(p *facts.Pod) bool { return p.Cause == facts.NoSession && p.Reference.Name == r.Metadata.Name }
		if slices.ContainsFunc(pods, lost) && len(steps) <= maxCommands {
			steps = append(steps, remedy.Kubectl("delete", r.Reference()))
		}
	}
	return phrase.Lines(steps...)
}
