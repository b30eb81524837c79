apiVersion: apps/v1
kind: Deployment
metadata: {name: failing}
spec:
  selector: {matchLabels: {app: failing}}
  template:
    metadata:
      labels: {app: failing}
      annotations: {runnergate.io/scope: acme/fixture-archived}
    spec:
      containers: [{name: runner, image: "gitea/act_runner:0.2.13"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passing}
spec:
  selector: {matchLabels: {app: passing}}
  template:
    metadata:
      labels: {app: passing}
      annotations: {runnergate.io/scope: acme/widgets}
    spec:
      containers: [{name: runner, image: "gitea/act_runner:0.2.13"}]
