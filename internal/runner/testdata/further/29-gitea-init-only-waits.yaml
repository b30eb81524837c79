apiVersion: apps/v1
kind: Deployment
metadata:
  name: gitea-init-only-waits
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      initContainers:
        - name: wait
          image: gitea/act_runner:0.6.1
          command: [sh, -ec]
          args:
            - |
              until wget -qO /dev/null "$GITEA_INSTANCE_URL"; do sleep 2; done
          env:
            - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
            - name: GITEA_RUNNER_REGISTRATION_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
      containers:
        - name: ci
          image: vegardit/gitea-act-runner:dind-latest
          env:
            - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
            - name: GITEA_RUNNER_REGISTRATION_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
