apiVersion: apps/v1
kind: Deployment
metadata: {name: runner}
spec:
  selector: {matchLabels: {app: runner}}
  template:
    metadata:
      labels: {app: runner}
      annotations: {runnergate.io/scope: acme/widgets}
    spec:
      containers:
        - {name: first, image: "gitea/act_runner:0.2.13"}
        - {name: second, image: "gitea/act_runner:0.2.13"}
