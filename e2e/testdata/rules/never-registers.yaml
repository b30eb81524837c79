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
      containers: [{name: runner, image: "gitea/act_runner:0.2.13", command: [act_runner, daemon]}]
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
      containers:
        - name: runner
          image: gitea/act_runner:0.2.13
          command: [sh, -c, 'act_runner register --no-interactive --token "$TOKEN" && act_runner daemon']
