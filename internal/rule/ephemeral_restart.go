package rule

import (
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
)

// EphemeralRestart warns about a one-job registration that is never repeated.
var EphemeralRestart = &Rule{
	ID:      "ephemeral-restart",
	Action:  Warn,
	Summary: "An init container registers the runner for one job, in a pod that restarts its containers.",
	Why: `After one job the forge forgets the runner. The kubelet restarts the main container but not the init
container, so it crash-loops unregistered.`,
	Example: `kind: Deployment
initContainers:
  - command: [act_runner, register, --ephemeral, --token, $(TOKEN)]`,
	Fix: "Register in the main container, just before the daemon starts, or run the pod as a Job or a KEDA ScaledJob.",
	check: func(s *facts.Subject) []Finding {
		field := s.OneShotInit()
		if field == "" || s.Pod.RestartPolicy != "" && s.Pod.RestartPolicy != string(corev1.RestartPolicyAlways) {
			return nil
		}
		return finding(field,
			"an init container registers with --ephemeral, and does not run again when the runner restarts after its one job",
			"Register in the main container, or use a Job.")
	},
}
