apiVersion: apps/v1
kind: Deployment
metadata:
  name: forgejo-token-file
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: data.forgejo.org/forgejo/runner:13
          command: [sh, -ec]
          args:
            - |
              read -r code < /run/secrets/join
              forgejo-runner register --no-interactive --instance "$FORGEJO_INSTANCE_URL" --token "$code"
              exec forgejo-runner daemon
          env:
            - {name: FORGEJO_INSTANCE_URL, value: "https://forge.example.com"}
            - name: CACHE_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: data}
