# A Gitea runner with no token of its own and no rollout strategy.
# runnergate gives its pods a token, and sets Recreate because of the claim.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: widgets-runner
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: widgets-runner
spec:
  selector:
    matchLabels: {app: widgets-runner}
  template:
    metadata:
      labels: {app: widgets-runner}
      annotations:
        runnergate.io/scope: acme/widgets
    spec:
      terminationGracePeriodSeconds: 3600
      containers:
        - name: runner
          image: docker.io/gitea/act_runner:0.2.13
          env:
            - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
            - {name: GITEA_RUNNER_LABELS, value: "linux:host"}
          volumeMounts:
            - {name: state, mountPath: /data}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: widgets-runner}
