apiVersion: v1
kind: Pod
metadata:
  name: failing
  annotations: {runnergate.io/scope: acme/widgets}
spec:
  containers: [{name: runner, image: "gitea/act_runner:0.2.13"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: passing
  annotations: {runnergate.io/scope: acme/widgets, runnergate.io/token-env: none}
spec:
  containers: [{name: runner, image: "gitea/act_runner:0.2.13"}]
