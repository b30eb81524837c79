apiVersion: apps/v1
kind: Deployment
metadata:
  name: github-owner-and-repository
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: registry.example.com/ci/gh-runner:2
          env:
            - {name: GITHUB_OWNER, value: "acme"}
            - {name: GITHUB_REPOSITORY, value: "widgets"}
            - name: GITHUB_PAT
              valueFrom: {secretKeyRef: {name: ci, key: pat}}
