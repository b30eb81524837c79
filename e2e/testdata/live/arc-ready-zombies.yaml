# Namespace prefix: github
# Both slots of a scale set are Ready pods that can never get a job: one's registration is gone, one's session is taken.
# Right: report each from its log, and say to delete its EphemeralRunner.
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
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: pool-runner-a
  labels: {actions-ephemeral-runner: "True", actions.github.com/scale-set-name: pool}
  ownerReferences: [{apiVersion: actions.github.com/v1alpha1, kind: EphemeralRunner, name: pool-runner-a, controller: true}]
  annotations: {example.com/log: "Registration was not found or is not medium trust."}
spec:
  restartPolicy: Never
  containers: [{name: runner, image: "ghcr.io/actions/actions-runner:2.336.0", command: [/home/runner/run.sh]}, {name: dind, image: "docker:dind"}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True", lastTransitionTime: NOW-24h}]
  containerStatuses:
    - {name: runner, ready: true, state: {running: {startedAt: NOW}}}
    - {name: dind, ready: true, state: {running: {startedAt: NOW}}}
---
apiVersion: actions.github.com/v1alpha1
kind: EphemeralRunner
metadata:
  name: pool-runner-b
  labels: {actions.github.com/scale-set-name: pool}
spec: {githubConfigUrl: "https://github.example.com/acme/widgets"}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: pool-runner-b
  labels: {actions-ephemeral-runner: "True", actions.github.com/scale-set-name: pool}
  ownerReferences: [{apiVersion: actions.github.com/v1alpha1, kind: EphemeralRunner, name: pool-runner-b, controller: true}]
  annotations: {example.com/log: "A session for this runner already exists."}
spec:
  restartPolicy: Never
  containers: [{name: runner, image: "ghcr.io/actions/actions-runner:2.336.0", command: [/home/runner/run.sh]}, {name: dind, image: "docker:dind"}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True", lastTransitionTime: NOW-24h}]
  containerStatuses:
    - {name: runner, ready: true, state: {running: {startedAt: NOW}}}
    - {name: dind, ready: true, state: {running: {startedAt: NOW}}}
