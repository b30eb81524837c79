apiVersion: v1
kind: PersistentVolume
metadata: {name: old-one-NAMESPACE}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: storage.example.com, volumeHandle: old-one}
  persistentVolumeReclaimPolicy: Retain
  claimRef: {namespace: NAMESPACE, name: state-failing-1, uid: long-gone}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: old-two-NAMESPACE}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: storage.example.com, volumeHandle: old-two}
  persistentVolumeReclaimPolicy: Retain
  claimRef: {namespace: NAMESPACE, name: state-passing-1, uid: long-gone}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: failing}
spec:
  # Pod 0 never becomes Ready here, so the controller leaves claim 1 unmade.
  replicas: 2
  volumeClaimTemplates:
    - metadata: {name: state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  selector: {matchLabels: {app: failing}}
  template:
    metadata:
      labels: {app: failing}
      annotations: {runnergate.io/scope: acme/widgets}
    spec:
      containers:
        - name: runner
          image: gitea/act_runner:0.2.13
          volumeMounts: [{name: state, mountPath: /data}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: passing}
spec:
  replicas: 1
  volumeClaimTemplates:
    - metadata: {name: state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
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
