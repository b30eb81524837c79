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
      containers:
        - name: runner
          image: registry.example.com/our-runner:4
          env:
            - {name: JOIN_TOKEN, valueFrom: {secretKeyRef: {name: own, key: token}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passing}
spec:
  selector: {matchLabels: {app: passing}}
  template:
    metadata:
      labels: {app: passing}
      annotations: {runnergate.io/scope: acme/widgets, runnergate.io/token-env: runner/JOIN_TOKEN}
    spec:
      containers:
        - name: runner
          image: registry.example.com/our-runner:4
          env:
            - {name: JOIN_TOKEN, valueFrom: {secretKeyRef: {name: own, key: token}}}
