apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: exclusive}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: shared}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: failing}
spec:
  selector: {matchLabels: {app: failing}}
  template:
    metadata:
      labels: {app: failing}
      annotations: {runnergate.io/scope: acme/widgets}
    spec:
      terminationGracePeriodSeconds: 3600
      containers:
        - name: runner
          image: gitea/act_runner:0.2.13
          volumeMounts: [{name: state, mountPath: /data}]
      volumes: [{name: state, persistentVolumeClaim: {claimName: exclusive}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passing}
spec:
  selector: {matchLabels: {app: passing}}
  template:
    metadata:
      labels: {app: passing}
      annotations: {runnergate.io/scope: acme/widgets}
    spec:
      containers:
        - name: runner
          image: gitea/act_runner:0.2.13
          volumeMounts: [{name: state, mountPath: /data}]
      volumes: [{name: state, persistentVolumeClaim: {claimName: shared}}]
