apiVersion: apps/v1
kind: Deployment
metadata:
  name: forgejo-hidden-script
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: data.forgejo.org/forgejo/runner:13
          command: [sh, /scripts/start.sh]
          env:
            - {name: FORGEJO_INSTANCE_URL, value: "https://forge.example.com"}
            - name: RUNNER_SECRET
              valueFrom: {secretKeyRef: {name: ci, key: token}}
          volumeMounts:
            - {name: scripts, mountPath: /scripts}
      volumes:
        - name: scripts
          configMap: {name: ci}
