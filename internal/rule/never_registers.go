package rule

import "runnergate.io/runnergate/internal/facts"

// NeverRegisters warns about a runner that can never take a job.
var NeverRegisters = &Rule{
	ID:      "never-registers",
	Action:  Warn,
	Summary: "Nothing in the pod registers the runner, or supplies an identity.",
	Why: `Forgejo's image and GitHub's have no entrypoint that registers, and a command replaces the one in Gitea's.
A token in a variable is then never read, and the runner exits at once. The rule is silent if a script, a
configuration file, another container or a lasting volume could supply the identity.`,
	Example: `containers:
  - image: code.forgejo.org/forgejo/runner:12
    command: [forgejo-runner, daemon]   # and no .runner file`,
	Fix: "Register before the runner starts, in an init container or a script, or mount an identity that exists.",
	check: func(s *facts.Subject) []Finding {
		field, reason := s.NeverRegisters()
		if reason == "" {
			return nil
		}
		return finding(field, reason,
			"Register before the runner starts (register, or config.sh for GitHub), or mount an identity that exists.")
	},
}
