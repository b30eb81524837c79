# A claim is about to take the name of an earlier one, whose provisioner has been failing to delete its volume.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: old-NAMESPACE
  annotations: {pv.kubernetes.io/provisioned-by: storage.example.com}
  finalizers: [external-provisioner.volume.kubernetes.io/finalizer]
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: storage.example.com, volumeHandle: old}
  persistentVolumeReclaimPolicy: Delete
  claimRef: {namespace: NAMESPACE, name: data, uid: long-gone}
status: {lastPhaseTransitionTime: NOW-72h}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  annotations: {example.com/not-applied: "true"}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
