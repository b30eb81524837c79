apiVersion: v1
kind: PersistentVolume
metadata: {name: failing-NAMESPACE}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: storage.example.com, volumeHandle: failing}
  persistentVolumeReclaimPolicy: Retain
  claimRef: {namespace: NAMESPACE, name: one, uid: long-gone}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: passing-NAMESPACE, annotations: {runnergate.io/abandoned: "true"}}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: storage.example.com, volumeHandle: passing}
  persistentVolumeReclaimPolicy: Retain
  claimRef: {namespace: NAMESPACE, name: two, uid: long-gone}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: passing-too-NAMESPACE}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: storage.example.com, volumeHandle: too}
  persistentVolumeReclaimPolicy: Retain
  claimRef: {namespace: NAMESPACE, name: three, uid: long-gone}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: three
  annotations: {runnergate.io/abandoned: passing-too-NAMESPACE}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
