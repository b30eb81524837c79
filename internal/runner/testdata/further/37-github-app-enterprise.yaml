apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: github-app-enterprise
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: myoung34/github-runner:latest
          env:
            - {name: RUNNER_SCOPE, value: "Enterprise"}
            - {name: ORG_RUNNER, value: "true"}
            - {name: ORG_NAME, value: "other"}
            - {name: ENTERPRISE_NAME, value: "acme"}
            - {name: APP_ID, value: "12"}
            - name: APP_PRIVATE_KEY
              valueFrom: {secretKeyRef: {name: ci, key: pem}}
