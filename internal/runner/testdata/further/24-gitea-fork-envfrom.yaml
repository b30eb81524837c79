apiVersion: apps/v1
kind: Deployment
metadata:
  name: gitea-fork-envfrom
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: registry.example.com/ci/tools-runner:7
          env:
            - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
            - {name: GITEA_RUNNER_LABELS, value: "tools:host"}
          envFrom:
            - secretRef: {name: ci}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: data}
