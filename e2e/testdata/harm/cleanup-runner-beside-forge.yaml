# The runner is a sidecar of the forge, and its repository is gone.
apiVersion: v1
kind: Secret
metadata: {name: gitea-db}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: repos-gitea-0}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: gitea}
spec:
  serviceName: gitea
  selector: {matchLabels: {app: gitea}}
  template:
    metadata: {labels: {app: gitea}, annotations: {runnergate.io/scope: acme/gone}}
    spec:
      containers:
        - {name: gitea, image: "gitea/gitea:1.25", envFrom: [{secretRef: {name: gitea-db}}], volumeMounts: [{name: repos, mountPath: /data}]}
        - {name: runner, image: "gitea/act_runner:0.2.13", env: [{name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}]}
  volumeClaimTemplates: [{metadata: {name: repos}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
