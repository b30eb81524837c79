# Namespace prefix: github
apiVersion: apps/v1
kind: Deployment
metadata: {name: runner}
spec:
  selector: {matchLabels: {app: runner}}
  template:
    metadata:
      labels: {app: runner}
      annotations: {runnergate.io/scope: acme/widgets, runnergate.io/forge: guthib}
    spec:
      containers:
        - name: runner
          image: myoung34/github-runner:latest
          env: [{name: REPO_URL, value: "https://github.example.com/acme/widgets"}]
