apiVersion: apps/v1
kind: Deployment
metadata:
  name: runner-operator
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: manager
          image: example/gitea-runner-operator:1
          command: [/gitea-runner-operator, daemon]
          env:
            - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
            - name: GITEA_RUNNER_REGISTRATION_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: data}
