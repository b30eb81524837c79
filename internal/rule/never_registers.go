package rule

import (
	"strings"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// NeverRegisters warns about a runner that can never take a job.
var NeverRegisters = &Rule{
	ID:      "never-registers",
	Action:  Warn,
	Summary: "The pod cannot register the runner, or never starts it.",
	Why: `Forgejo's image and GitHub's have no entrypoint, even under ARC, and a command replaces the one in Gitea's.
A token in a variable is then never read, and the runner exits at once. The rule is silent if a script, a
configuration file, another container or a lasting volume could supply the identity. It also finds a pod that only
registers, a $VARIABLE that no shell expands, and a forge's URL that ends in the repository.`,
	Example: `containers:
  - image: code.forgejo.org/forgejo/runner:12
    command: [forgejo-runner, daemon]   # and no .runner file`,
	Fix: "Register before the runner starts, in an init container or a script, or mount an identity that exists.",
	check: func(s *facts.Subject) []Finding {
		if defect := s.NeverRegisters(); defect.Reason != "" {
			return finding(defect.Field, defect.Reason, defect.Advice)
		}
		if instanceEndsInRepository(s) {
			return finding(s.Forge.Field, "the forge's URL ends in "+s.Binding.Scope.String()+", so the runner cannot register",
				"Give the URL of the forge alone: the token decides the scope.")
		}
		return nil
	},
}

// instanceEndsInRepository leaves out an owner, whose name may also be the path that the forge is served under.
func instanceEndsInRepository(s *facts.Subject) bool {
	b, path := &s.Binding, s.Forge.Address.Path
	takesURLAsItIs := s.Flavor == runner.Gitea || s.Flavor == runner.Forgejo && s.Registers()
	return path != "" && takesURLAsItIs && b.Declared && b.Scope.Level == scope.Repository &&
		strings.HasSuffix("/"+strings.TrimSuffix(path, ".git"), "/"+b.Scope.String())
}
