# Namespace prefix: github
# GitHub has forgotten a scale set, so its listener fails at each start and no runner is ever made.
# Right: report the set as not listening, and say to apply it anew.
# A real listener runs in the controller's namespace.
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: pool}
spec:
  githubConfigUrl: https://github.example.com/acme/widgets
  minRunners: 0
  maxRunners: 5
  template:
    spec:
      containers: [{name: runner, image: "ghcr.io/actions/actions-runner:2.336.0", command: [/home/runner/run.sh]}]
---
apiVersion: v1
kind: Pod
metadata:
  name: pool-754b578d-listener
  labels: {app.kubernetes.io/component: runner-scale-set-listener, actions.github.com/scale-set-name: pool}
spec:
  restartPolicy: Never
  containers: [{name: listener, image: "ghcr.io/actions/gha-runner-scale-set-controller:0.13.1"}]
status:
  phase: Failed
  containerStatuses:
    - {name: listener, state: {terminated: {exitCode: 1, message: "failed to create session: actions error: StatusCode 404 RunnerScaleSetNotFoundException"}}}
