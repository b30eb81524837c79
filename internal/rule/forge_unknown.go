package rule

import (
	"strings"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/remedy"
	"runnergate.io/runnergate/internal/scope"
)

// ForgeUnknown refuses a declared scope that cannot be tied to one configured forge.
var ForgeUnknown = &Rule{
	ID:      "forge-unknown",
	Action:  Deny,
	Stage:   PodCreation,
	Needs:   facts.Config | facts.Values,
	Summary: "The runner declares a scope, but it matches no configured forge, or more than one.",
	Why: `runnergate has to know which forge to ask for a token. It never dials an address from a manifest. It does
not give one forge's token to a runner that points somewhere else, nor a GitHub token to a Gitea or Forgejo runner, or
the reverse.`,
	Example: `annotations:
  runnergate.io/scope: acme/widgets
env:
  - name: GITEA_INSTANCE_URL
    value: http://gitea-http.gitea.svc:3000   # neither a forge's url nor one of its aliases`,
	Fix: `Add the address to the forge's aliases, name the forge with runnergate.io/forge, or add the forge to the
configuration.`,
	check: checkForgeKnown,
}

func checkForgeKnown(s *facts.Subject) []Finding {
	p := s.Binding.NoForge
	if p == nil || !s.Binding.Declared {
		return nil
	}
	advice := "Add the forge to runnergate's configuration, or remove " + object.ScopeAnnotation +
		" and supply a token yourself."
	fitting := s.Config.Directory.Where(func(f *scope.KnownForge) bool {
		return facts.FitsFlavor(s.Workload, f) && f.Allows(s.Metadata.Namespace, s.Binding.Scope)
	})
	switch names := strings.Join(fitting.Names(), " or "); {
	case len(fitting) == 0, s.Binding.IsUnknownURL():
	case !p.Address.IsZero(): // naming a forge would send its token to this address, so that is not offered
		advice += "\nIf this address is another name for forge " + names + ", add it to that forge's aliases instead."
	default:
		advice = "Name the forge that the runner connects to in " + object.ForgeAnnotation + ": " + names + "."
		if len(fitting) == 1 && s.Forge.Address.IsZero() && s.BindWith(object.ForgeAnnotation, names).Granted {
			advice += "\n" + remedy.Annotation(s, object.ForgeAnnotation, names)
		}
	}
	return finding(p.Field, p.Text+", so the runner cannot be given a token", advice)
}
