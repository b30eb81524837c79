apiVersion: v1
kind: Pod
metadata:
  name: failing
  annotations: {runnergate.io/scope: acme/widgets}
spec:
  containers:
    - name: runner
      image: "gitea/act_runner:0.2.13"
      env:
        - {name: GITEA_RUNNER_REGISTRATION_TOKEN, valueFrom: {secretKeyRef: {name: runnergate-tokens, key: no-such-key}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: passing
  annotations: {runnergate.io/scope: acme/widgets, runnergate.io/token-env: none}
spec:
  containers: [{name: runner, image: "gitea/act_runner:0.2.13"}]
