# Namespace prefix: github
# The first configured forge is a Gitea, which must not be offered to a GitHub runner.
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
        - name: runner
          image: myoung34/github-runner:latest
          env: [{name: REPO_URL, value: "https://ghe.internal.example.com/acme/widgets"}]
