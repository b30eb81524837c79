apiVersion: batch/v1
kind: Job
metadata:
  name: runner-remover
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: remove
          image: ghcr.io/actions/actions-runner:2.336.0
          command: [sh, -ec]
          args:
            - |
              ./config.sh remove --token "$RUNNER_TOKEN"
          env:
            - name: RUNNER_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
