apiVersion: batch/v1
kind: Job
metadata:
  name: github-input-variables
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: ci
          image: ghcr.io/actions/actions-runner:2.336.0
          command: [sh, -ec]
          args:
            - |
              ./config.sh --unattended --ephemeral && ./run.sh
          env:
            - {name: ACTIONS_RUNNER_INPUT_URL, value: "https://forge.example.com/acme/widgets"}
            - name: ACTIONS_RUNNER_INPUT_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
