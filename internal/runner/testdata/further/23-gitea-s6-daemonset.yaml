apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gitea-s6-daemonset
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: gitea/act_runner:0.6.1-dind
          command: [sh, -ec]
          args:
            - |
              update-ca-certificates
              exec s6-svscan /etc/s6
          env:
            - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
            - name: GITEA_RUNNER_REGISTRATION_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
