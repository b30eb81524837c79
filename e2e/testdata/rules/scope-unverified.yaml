# Namespace prefix: github
apiVersion: apps/v1
kind: Deployment
metadata: {name: failing}
spec:
  selector: {matchLabels: {app: failing}}
  template:
    metadata:
      labels: {app: failing}
    spec:
      containers:
        - name: runner
          image: myoung34/github-runner
          env:
            - {name: REPO_URL, value: "https://github.elsewhere.example.com/acme/widgets"}
            - {name: ACCESS_TOKEN, valueFrom: {secretKeyRef: {name: own, key: token}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passing}
spec:
  selector: {matchLabels: {app: passing}}
  template:
    metadata:
      labels: {app: passing}
    spec:
      containers:
        - name: runner
          image: myoung34/github-runner
          env:
            - {name: REPO_URL, value: "https://github.example.com/acme/widgets"}
            - {name: ACCESS_TOKEN, valueFrom: {secretKeyRef: {name: own, key: token}}}
