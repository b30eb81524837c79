# A file-level Velero restore re-creates a claim (not a runner's) with no volumeName or dataSource, while the old Retain volume is Released.
# Right: admit it with a warning, as other restores are; the claim carries velero.io/restore-name.
apiVersion: v1
kind: PersistentVolume
metadata: {name: old-forge-data-NAMESPACE}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  persistentVolumeReclaimPolicy: Retain
  csi: {driver: storage.example.com, volumeHandle: old}
  claimRef: {apiVersion: v1, kind: PersistentVolumeClaim, namespace: NAMESPACE, name: forge-data, uid: 11111111-1111-1111-1111-111111111111}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: forge-data
  labels: {velero.io/backup-name: nightly, velero.io/restore-name: nightly-1}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
