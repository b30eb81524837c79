apiVersion: v1
kind: Pod
metadata:
  name: failing
  annotations: {runnergate.io/scope: acme/widgets, runnergate.io/token-env: none}
spec:
  containers: [{name: runner, image: "gitea/act_runner:0.2.13"}]
status:
  containerStatuses:
    - name: runner
      image: gitea/act_runner
      imageID: ""
      ready: false
      restartCount: 3
      state: {waiting: {reason: CrashLoopBackOff}}
      lastState: {terminated: {exitCode: 1, message: "Unauthenticated desc = unregistered runner"}}
---
apiVersion: v1
kind: Pod
metadata:
  name: passing
  annotations: {runnergate.io/scope: acme/widgets, runnergate.io/token-env: none}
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
      lastState: {terminated: {exitCode: 1, message: "unavailable: connection refused"}}
