apiVersion: batch/v1
kind: CronJob
metadata:
  name: forgejo-on-github-image
spec:
  schedule: "@hourly"
  jobTemplate:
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
                  /opt/forgejo-runner-13.2.0-linux-amd64 register --no-interactive --instance https://forge.example.com --token ${FORGEJO_TOKEN:?is not set}
                  timeout 3000 /opt/forgejo-runner-13.2.0-linux-amd64 one-job
              env:
                - name: FORGEJO_TOKEN
                  valueFrom: {secretKeyRef: {name: ci, key: token}}
