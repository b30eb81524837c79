# Namespace prefix: github
# The API server refused a scale set's pod, and only the EphemeralRunner's status.message says why.
# Right: show that message, or the command that shows it.
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: pool}
spec:
  githubConfigUrl: https://github.example.com/acme/widgets
  minRunners: 2
  maxRunners: 2
  template:
    spec:
      containers: [{name: runner, image: "ghcr.io/actions/actions-runner:2.336.0", command: [/home/runner/run.sh]}]
---
apiVersion: actions.github.com/v1alpha1
kind: EphemeralRunner
metadata:
  name: pool-runner-a
  labels: {actions.github.com/scale-set-name: pool}
spec: {githubConfigUrl: "https://github.example.com/acme/widgets"}
status: {phase: Failed, reason: InvalidPod, message: "Failed to create the pod: spec.containers[0].volumeMounts[0].name: Not found: \"work\""}
