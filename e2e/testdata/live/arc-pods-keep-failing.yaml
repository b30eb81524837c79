# Namespace prefix: github
# From 0.12, ARC counts crashed pods in status.failures, and never marks the runner Failed.
# Right: runner-down, though there is no pod just now.
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: pool}
spec:
  githubConfigUrl: https://github.example.com/acme/widgets
  minRunners: 1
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
status:
  phase: Pending
  failures: {first-pod: NOW-6m, second-pod: NOW-4m, third-pod: NOW-2m, fourth-pod: NOW-10s}
