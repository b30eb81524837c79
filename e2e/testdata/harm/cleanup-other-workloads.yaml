# The runner's repository is gone. Other workloads use the claim and the Secrets that it refers to.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nexus}     # not a runner, and stopped; owns claim data-nexus-0
spec:
  replicas: 0
  serviceName: nexus
  selector: {matchLabels: {app: nexus}}
  template:
    metadata: {labels: {app: nexus}}
    spec: {containers: [{name: c, image: sonatype/nexus3, volumeMounts: [{name: data, mountPath: /nexus-data}]}]}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: runner}    # the orphan; borrows nexus's claim read-only
spec:
  serviceName: runner
  selector: {matchLabels: {app: runner}}
  template:
    metadata: {labels: {app: runner}, annotations: {runnergate.io/scope: acme/gone}}
    spec:
      containers:
        - name: runner
          image: gitea/act_runner:0.2.13
          env: [{name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}]
          envFrom: [{secretRef: {name: shared-env}}, {secretRef: {name: vault-creds}}]
          volumeMounts: [{name: state, mountPath: /data}, {name: mirror, mountPath: /mirror, readOnly: true}]
      volumes: [{name: mirror, persistentVolumeClaim: {claimName: data-nexus-0, readOnly: true}}]
  volumeClaimTemplates: [{metadata: {name: state}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: state-runner-20261201}   # somebody's dated copy; never an ordinal
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: app}       # a live pod that names Secret vault-creds in a CSI volume
spec:
  containers: [{name: c, image: app}]
  volumes: [{name: s, csi: {driver: secrets-store.csi.k8s.io, nodePublishSecretRef: {name: vault-creds}}}]
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata: {name: arc}       # scaled to zero; names Secret shared-env
spec: {replicas: 0, template: {spec: {repository: acme/widgets, envFrom: [{secretRef: {name: shared-env}}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-nexus-0}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Secret
metadata: {name: shared-env}
---
apiVersion: v1
kind: Secret
metadata: {name: vault-creds}
