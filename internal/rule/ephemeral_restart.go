package rule

import corev1 "k8s.io/api/core/v1"

// EphemeralRestart points out a one-job registration that is never repeated.
var EphemeralRestart = &Rule{
	ID:      "ephemeral-restart",
	Action:  Warn,
	Summary: "An init container registers the runner for one job, in a pod that restarts its containers.",
	Why:     "After one job the forge forgets the runner. The kubelet restarts the main container but not the init container, so it crash-loops unregistered.",
	Example: `kind: Deployment
initContainers:
  - command: [act_runner, register, --ephemeral, --token, $(TOKEN)]`,
	Fix:   "Register in the main container, just before the daemon starts, or run the pod as a Job or a KEDA ScaledJob.",
	check: checkEphemeralRestart,
}

func checkEphemeralRestart(s *Subject) []Finding {
	if policy := corev1.RestartPolicy(s.Pod.RestartPolicy); policy != "" && policy != corev1.RestartPolicyAlways {
		return nil
	}
	field := s.OneShotInit()
	if field == "" {
		return nil
	}
	return []Finding{{
		Field:   field,
		Message: "an init container registers with --ephemeral, and does not run again when the runner restarts after its one job",
		Remedy:  "Register in the main container, or use a Job.",
	}}
}
