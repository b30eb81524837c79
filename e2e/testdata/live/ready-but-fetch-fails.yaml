# A Gitea runner is Ready, but every fetch fails with a server error, so no job runs.
# Right: report the repeated "failed to fetch task", though its cause is not a dead identity.
apiVersion: apps/v1
kind: Deployment
metadata: {name: runner}
spec:
  selector: {matchLabels: {app: runner}}
  template:
    metadata:
      labels: {app: runner}
      annotations: {runnergate.io/scope: acme/widgets}
    spec:
      containers:
        - name: runner
          image: gitea/act_runner:0.2.13
          env:
            - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
            - {name: GITEA_RUNNER_LABELS, value: "linux:host"}
            - {name: GITEA_RUNNER_REGISTRATION_TOKEN, valueFrom: {secretKeyRef: {name: runner, key: token}}}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, emptyDir: {}}]
---
apiVersion: v1
kind: Pod
metadata:
  labels: {app: runner}
  annotations:
    example.com/log: 'level=error msg="failed to fetch task" error="unknown: rpc error: code = Internal desc = pick task: CreateTaskForRunner: run with id 7: resource does not exist"'
status:
  phase: Running
  conditions: [{type: Ready, status: "True", lastTransitionTime: NOW}]
  containerStatuses: [{name: runner, ready: true, state: {running: {startedAt: NOW}}}]
