package rule

import "runnergate.io/runnergate/internal/runner"

// ForgeUnknown refuses a declared scope that cannot be tied to one configured forge.
var ForgeUnknown = &Rule{
	ID:      "forge-unknown",
	Action:  Deny,
	Needs:   Config,
	Summary: "The runner declares a scope, but no one configured forge fits it.",
	Why: "runnergate has to know which forge to ask for a token. It never dials an address from a manifest, " +
		"and it does not hand one forge's token to a runner that points somewhere else.",
	Example: `annotations:
  runnergate.io/scope: acme/widgets
env:
  - name: GITEA_INSTANCE_URL
    value: http://gitea-http.gitea.svc:3000   # neither a forge's url nor one of its aliases`,
	Fix:   "Add the address to the forge's aliases, name the forge with runnergate.io/forge, or add the forge to the configuration.",
	check: checkForgeKnown,
}

func checkForgeKnown(s *Subject) []Finding {
	p := s.Binding.noForge
	if p == nil || !s.Binding.Declared {
		return nil
	}
	remedy := "Add the forge to runnergate's configuration, or remove " + runner.ScopeAnnotation + " and supply a token yourself."
	if names := s.Directory.Names(); len(names) > 0 {
		remedy = lines("Name the forge that you mean (configured: "+list(names)+"), or add it to runnergate's configuration.",
			annotationYAML(s, runner.ForgeAnnotation, names[0]))
		if !p.address.IsZero() {
			remedy = lines(remedy, "If this address is another name for a configured forge, add it to that forge's aliases instead.")
		}
	}
	return []Finding{{Field: p.field, Message: p.text + ", so the runner cannot be given a token", Remedy: remedy}}
}
