apiVersion: apps/v1
kind: Deployment
metadata:
  name: runner-exporter
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: exporter
          image: example/github-runner-exporter:1
          env:
            - {name: ORG_NAME, value: "acme"}
            - {name: RUNNER_SCOPE, value: "org"}
            - name: ACCESS_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: pat}}
