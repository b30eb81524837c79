apiVersion: apps/v1
kind: Deployment
metadata: {name: runner, annotations: {runnergate.io/scope: acme/widgets}}
spec:
  selector: {matchLabels: {app: runner}}
  template:
    metadata:
      labels: {app: runner}
    spec:
      containers:
        - {name: runner, image: "gitea/act_runner:0.2.13"}
