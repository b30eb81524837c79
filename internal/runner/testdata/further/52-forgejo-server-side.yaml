apiVersion: batch/v1
kind: Job
metadata:
  name: forgejo-server-side
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: register
          image: codeberg.org/forgejo/forgejo:15
          command: [sh, -ec]
          args:
            - |
              su -c "forgejo forgejo-cli actions register --name forgejo-runner --secret $RUNNER_TOKEN" git
          env:
            - {name: FORGEJO_INSTANCE_URL, value: "https://forge.example.com"}
            - name: RUNNER_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
