apiVersion: v1
kind: Pod
metadata:
  name: failing
  annotations:
    runnergate.io/scope: acme/widgets
    runnergate.io/token-env: none
    example.com/log: |
      level=error msg="failed to fetch task" error="unavailable: connection refused"
      level=error msg="failed to fetch task" error="unavailable: connection refused"
      level=error msg="failed to fetch task" error="unavailable: connection refused"
spec:
  containers: [{name: runner, image: "gitea/act_runner:0.2.13"}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True", lastTransitionTime: NOW}]
  containerStatuses:
    - name: runner
      ready: true
      state: {running: {startedAt: NOW}}
---
apiVersion: v1
kind: Pod
metadata:
  name: passing
  annotations:
    runnergate.io/scope: acme/widgets
    runnergate.io/token-env: none
    example.com/log: |
      level=info msg="runner: r, with labels: [linux], declare successfully"
spec:
  containers: [{name: runner, image: "gitea/act_runner:0.2.13"}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True", lastTransitionTime: NOW}]
  containerStatuses:
    - name: runner
      ready: true
      state: {running: {startedAt: NOW}}
