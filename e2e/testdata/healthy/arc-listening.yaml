# Namespace prefix: github
# A runner waits for a job. Its first pod failed once, and its session was taken for a moment.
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
status: {phase: Running, failures: {first-pod: NOW-1m}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pool-runner-a
  labels: {actions-ephemeral-runner: "True", actions.github.com/scale-set-name: pool}
  ownerReferences: [{apiVersion: actions.github.com/v1alpha1, kind: EphemeralRunner, name: pool-runner-a, controller: true}]
  annotations: {example.com/log: "A session for this runner already exists.\nRunner reconnected.\nListening for Jobs"}
spec:
  restartPolicy: Never
  containers: [{name: runner, image: "ghcr.io/actions/actions-runner:2.336.0", command: [/home/runner/run.sh]}, {name: dind, image: "docker:dind"}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True", lastTransitionTime: NOW}]
  containerStatuses:
    - {name: runner, ready: true, state: {running: {startedAt: NOW}}}
    - {name: dind, ready: true, state: {running: {startedAt: NOW}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pool-754b578d-listener
  labels: {app.kubernetes.io/component: runner-scale-set-listener, actions.github.com/scale-set-name: pool}
spec:
  containers: [{name: listener, image: "ghcr.io/actions/gha-runner-scale-set-controller:0.14.2"}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True", lastTransitionTime: NOW-1h}]
  containerStatuses: [{name: listener, ready: true, state: {running: {startedAt: NOW-1h}}}]
