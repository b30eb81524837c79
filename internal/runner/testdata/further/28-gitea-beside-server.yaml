apiVersion: apps/v1
kind: Deployment
metadata:
  name: gitea-beside-server
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: gitea/act_runner:0.6.1
          env:
            - {name: GITEA_INSTANCE_URL, value: "http://localhost:3000"}
            - name: GITEA_RUNNER_REGISTRATION_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
        - name: server
          image: gitea/gitea:1.25
          env:
            - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
            - name: GITEA_RUNNER_REGISTRATION_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: data}
