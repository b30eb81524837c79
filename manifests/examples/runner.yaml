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
            - {name: CONFIG_FILE, value: /config/config.yaml}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: state, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: widgets-runner}
        - name: state
          persistentVolumeClaim: {claimName: widgets-runner}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: widgets-runner
data:
  # On SIGTERM the runner waits this long for its job. The default is not to wait,
  # whatever the pod's grace period. Keep it a little shorter than that period.
  config.yaml: |
    runner:
      shutdown_timeout: 59m
