# A runner for a whole organisation, with a claim for each pod. If a claim is
# deleted and its volume stays, runnergate refuses a new claim of the same name.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: acme-runner
  labels: {app: acme-runner}
spec:
  serviceName: acme-runner
  selector:
    matchLabels: {app: acme-runner}
  template:
    metadata:
      labels: {app: acme-runner}
      annotations:
        runnergate.io/scope: acme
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
          configMap: {name: acme-runner}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: acme-runner
data:
  # On SIGTERM the runner waits this long for its job. The default is not to wait,
  # whatever the pod's grace period. Keep it a little shorter than that period.
  config.yaml: |
    runner:
      shutdown_timeout: 59m
