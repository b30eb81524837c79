# Namespace prefix: github
# A runner has just finished its job, and ARC is about to remove it.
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
status: {phase: Running, jobId: build}
---
apiVersion: v1
kind: Pod
metadata:
  name: pool-runner-a
  labels: {actions-ephemeral-runner: "True", actions.github.com/scale-set-name: pool}
  ownerReferences: [{apiVersion: actions.github.com/v1alpha1, kind: EphemeralRunner, name: pool-runner-a, controller: true}]
spec:
  restartPolicy: Never
  containers: [{name: runner, image: "ghcr.io/actions/actions-runner:2.336.0", command: [/home/runner/run.sh]}, {name: dind, image: "docker:dind"}]
status:
  phase: Running
  conditions: [{type: Ready, status: "False", lastTransitionTime: NOW}]
  containerStatuses:
    - {name: runner, state: {terminated: {exitCode: 0, reason: Completed, finishedAt: NOW}}}
    - {name: dind, ready: true, state: {running: {startedAt: NOW}}}
