package rule

import (
	"strings"

	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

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
	fitting := s.Directory.Where(func(f *scope.Forge) bool {
		return fitsFlavor(s.Workload, f) && f.Allows(s.Metadata.Namespace, s.Binding.Scope)
	})
	switch {
	case len(fitting) == 0, s.scopeIsForeignURL():
	case !p.address.IsZero():
		// Naming a forge would send its token to this address, so that is not offered for pasting.
		remedy = lines(remedy, "If this address is another name for forge "+strings.Join(fitting.Names(), " or ")+
			", add it to that forge's aliases instead.")
	default:
		remedy = "Name the forge that the runner connects to in " + runner.ForgeAnnotation + ": " +
			strings.Join(fitting.Names(), " or ") + "."
		if len(fitting) == 1 && bindAs(s.Workload, s.Directory, runner.ForgeAnnotation, fitting[0].Name).Granted {
			remedy = lines(remedy, annotationYAML(s, runner.ForgeAnnotation, fitting[0].Name))
		}
	}
	return []Finding{{Field: p.field, Message: p.text + ", so the runner cannot be given a token", Remedy: remedy}}
}
