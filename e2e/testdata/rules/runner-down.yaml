apiVersion: v1
kind: Pod
metadata:
  name: failing
  annotations:
    runnergate.io/scope: acme/widgets
    runnergate.io/token-env: none
spec:
  containers: [{name: runner, image: "gitea/act_runner:0.2.13"}]
status:
  phase: Pending
  conditions: [{type: Ready, status: "False", lastTransitionTime: NOW-6m}]
  containerStatuses: [{name: runner, state: {waiting: {reason: ContainerCreating}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: passing
  annotations:
    runnergate.io/scope: acme/widgets
    runnergate.io/token-env: none
spec:
  containers: [{name: runner, image: "gitea/act_runner:0.2.13"}]
status:
  phase: Pending
  conditions: [{type: Ready, status: "False", lastTransitionTime: NOW}]
  containerStatuses: [{name: runner, state: {waiting: {reason: ContainerCreating}}}]
