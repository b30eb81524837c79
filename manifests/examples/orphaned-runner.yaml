# A runner for a repository that has been deleted. It could only crash-loop,
# so runnergate refuses it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gadgets-runner
spec:
  selector:
    matchLabels: {app: gadgets-runner}
  template:
    metadata:
      labels: {app: gadgets-runner}
      annotations:
        runnergate.io/scope: acme/gadgets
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
      volumes:
        - name: config
          configMap: {name: gadgets-runner}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: gadgets-runner
data:
  # On SIGTERM the runner waits this long for its job. The default is not to wait,
  # whatever the pod's grace period. Keep it a little shorter than that period.
  config.yaml: |
    runner:
      shutdown_timeout: 59m
