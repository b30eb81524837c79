package rule

import (
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/runner"
)

// TokenLiteral warns about a credential that is written into the manifest.
var TokenLiteral = &Rule{
	ID:      "token-literal",
	Action:  Warn,
	Summary: "A token is written into the manifest.",
	Why: `Anyone who can read the workload, or the Git history, can register a runner and receive the scope's jobs and
secrets.`,
	Example: `env:
  - name: GITEA_RUNNER_REGISTRATION_TOKEN
    value: the-token-itself`,
	Fix: `Remove the value and reset the token on the forge. Declare runnergate.io/scope to have one injected, or use a
secretKeyRef.`,
	check: func(s *facts.Subject) []Finding {
		field := s.LiteralToken()
		if field == "" {
			return nil
		}
		if field == runner.TokenInValues {
			return finding(field, "a token is written out in the release's values, where anyone who can read them can use it",
				"Revoke it on GitHub, put a new one in a Secret, and set githubConfigSecret to that Secret's name.")
		}
		advice := "Reset it on the forge, and take it from a Secret"
		if s.Registration.Need != runner.NeedsNone { // runnergate supplies only registration tokens
			advice += " or let runnergate.io/scope supply one"
		}
		return finding(field, "a token is written out in "+field+", where anyone who can read the "+s.Kind+" can use it",
			advice+".")
	},
}
