apiVersion: apps/v1
kind: Deployment
metadata:
  name: github-hidden-credential
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: myoung34/github-runner:latest
          env:
            - {name: REPO_URL, value: "https://forge.example.com/acme/widgets"}
          envFrom:
            - secretRef: {name: ci}
