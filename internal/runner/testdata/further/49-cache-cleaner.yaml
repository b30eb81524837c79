apiVersion: batch/v1
kind: CronJob
metadata:
  name: cache-cleaner
spec:
  schedule: "@hourly"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: clean
              image: gitea/act_runner:0.6.1
              command: [sh, -ec]
              args:
                - |
                  for d in /data/cache /data/work; do
                    find "$d" -mtime +7 -delete 2>/dev/null || true
                  done
                  docker system prune -f
              env:
                - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
                - name: GITEA_RUNNER_REGISTRATION_TOKEN
                  valueFrom: {secretKeyRef: {name: ci, key: token}}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: data}
