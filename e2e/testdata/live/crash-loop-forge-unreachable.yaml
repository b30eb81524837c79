# A runner crash-loops because its forge is down.
# Right: runner-down, and no blame on its identity or its token.
apiVersion: v1
kind: Pod
metadata:
  name: runner
  annotations: {runnergate.io/scope: acme/widgets, runnergate.io/token-env: none}
spec:
  containers: [{name: runner, image: "gitea/act_runner:0.2.13"}]
status:
  containerStatuses:
    - name: runner
      restartCount: 3
      state: {waiting: {reason: CrashLoopBackOff}}
      lastState: {terminated: {exitCode: 1, message: "unavailable: connection refused"}}
