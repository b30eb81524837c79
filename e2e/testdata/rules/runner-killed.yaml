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
  phase: Running
  conditions: [{type: Ready, status: "True", lastTransitionTime: NOW}]
  containerStatuses:
    - name: runner
      ready: true
      state: {running: {startedAt: NOW}}
      restartCount: 1
      lastState: {terminated: {exitCode: 137, reason: OOMKilled, finishedAt: NOW-10m}}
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
  phase: Running
  conditions: [{type: Ready, status: "True", lastTransitionTime: NOW}]
  containerStatuses:
    - name: runner
      ready: true
      state: {running: {startedAt: NOW}}
      restartCount: 1
      lastState: {terminated: {exitCode: 137, reason: OOMKilled, finishedAt: NOW-2h}}
