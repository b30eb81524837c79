apiVersion: apps/v1
kind: Deployment
metadata: {name: failing}
spec:
  selector: {matchLabels: {app: failing}}
  template:
    metadata:
      labels: {app: failing}
      annotations: {runnergate.io/scope: acme/widgets}
    spec:
      terminationGracePeriodSeconds: 3600
      containers:
        - {name: runner, image: "gitea/act_runner:0.2.13"}
        - {name: dind, image: "docker:28-dind"}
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
      terminationGracePeriodSeconds: 3600
      initContainers:
        - {name: dind, image: "docker:28-dind", restartPolicy: Always}
      containers:
        - {name: runner, image: "gitea/act_runner:0.2.13"}
