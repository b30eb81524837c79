# Namespace prefix: github
# A scale set's only slot is held for a day by a pod whose image cannot be pulled. ARC never marks it Failed.
# Right: report the lost slot and the waiting reason.
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: pool}
spec:
  githubConfigUrl: https://github.example.com/acme/widgets
  minRunners: 1
  maxRunners: 1
  template:
    spec:
      containers: [{name: runner, image: "ghcr.io/actions/actions-runner:no-such-tag", command: [/home/runner/run.sh]}]
---
apiVersion: actions.github.com/v1alpha1
kind: EphemeralRunner
metadata:
  name: pool-runner-a
  labels: {actions.github.com/scale-set-name: pool}
spec: {githubConfigUrl: "https://github.example.com/acme/widgets"}
status: {phase: Pending}
---
apiVersion: v1
kind: Pod
metadata:
  name: pool-runner-a
  labels: {actions-ephemeral-runner: "True", actions.github.com/scale-set-name: pool}
  ownerReferences: [{apiVersion: actions.github.com/v1alpha1, kind: EphemeralRunner, name: pool-runner-a, controller: true}]
spec:
  restartPolicy: Never
  containers: [{name: runner, image: "ghcr.io/actions/actions-runner:no-such-tag", command: [/home/runner/run.sh]}, {name: dind, image: "docker:dind"}]
status:
  phase: Pending
  conditions: [{type: Ready, status: "False", lastTransitionTime: NOW-24h}]
  containerStatuses: [{name: runner, state: {waiting: {reason: ImagePullBackOff}}}]
