# Namespace prefix: github
# A scale set's runner, on a home-built image, is told that its version is retired. run.sh exits 0 and the pod never restarts.
# Right: runner-version-deprecated from that message, as docs/rules.md promises, beside the lost slot.
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: pool}
spec:
  githubConfigUrl: https://github.example.com/acme/widgets
  minRunners: 2
  maxRunners: 2
  template:
    spec:
      containers: [{name: runner, image: "registry.example.com/ci/runner:stable"}]
---
apiVersion: actions.github.com/v1alpha1
kind: EphemeralRunner
metadata:
  name: pool-runner-a
  labels: {actions.github.com/scale-set-name: pool}
spec: {githubConfigUrl: "https://github.example.com/acme/widgets"}
status: {phase: Failed, reason: TooManyPodFailures, message: "Pod has failed to start more than 5 times: "}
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
spec:
  restartPolicy: Never
  containers: [{name: runner, image: "registry.example.com/ci/runner:stable"}, {name: dind, image: "docker:dind"}]
status:
  phase: Running
  conditions: [{type: Ready, status: "False", lastTransitionTime: NOW-24h}]
  containerStatuses:
    - {name: dind, ready: true, state: {running: {startedAt: NOW}}}
    - {name: runner, state: {terminated: {exitCode: 0, message: "Runner version v2.317.0 is deprecated and cannot receive messages."}}}
