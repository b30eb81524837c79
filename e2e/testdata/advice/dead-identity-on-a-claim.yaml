apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: state}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: runner}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: runner}}
  template:
    metadata:
      labels: {app: runner}
      annotations: {runnergate.io/scope: acme/widgets}
    spec:
      containers:
        - {name: runner, image: "gitea/act_runner:0.2.13", volumeMounts: [{name: state, mountPath: /data}]}
      volumes: [{name: state, persistentVolumeClaim: {claimName: state}}]
---
apiVersion: v1
kind: Pod
metadata: {labels: {app: runner}}
status:
  phase: Running
  conditions: [{type: Ready, status: "False", lastTransitionTime: NOW-1h}]
  containerStatuses:
    - name: runner
      restartCount: 12
      state: {waiting: {reason: CrashLoopBackOff}}
      lastState: {terminated: {exitCode: 1, message: "Unauthenticated desc = unregistered runner"}}
