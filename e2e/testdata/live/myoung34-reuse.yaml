# Namespace prefix: github
# The image copies .runner back from this directory and then skips registration.
# Right: identity-dead, and say to empty that directory, since a new pod alone would not help.
apiVersion: apps/v1
kind: Deployment
metadata: {name: reuse}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: reuse}}
  template:
    metadata:
      labels: {app: reuse}
      annotations: {runnergate.io/scope: acme/widgets}
    spec:
      containers:
        - name: runner
          image: myoung34/github-runner:latest
          terminationMessagePolicy: FallbackToLogsOnError
          env:
            - {name: REPO_URL, value: "https://github.example.com/acme/widgets"}
            - {name: CONFIGURED_ACTIONS_RUNNER_FILES_DIR, value: /runner/data}
            - {name: DISABLE_AUTOMATIC_DEREGISTRATION, value: "true"}
          volumeMounts: [{name: state, mountPath: /runner/data}]
      volumes: [{name: state, persistentVolumeClaim: {claimName: reuse}}]
---
apiVersion: v1
kind: Pod
metadata: {labels: {app: reuse}}
status:
  phase: Running
  conditions: [{type: Ready, status: "False"}]
  containerStatuses:
    - name: runner
      restartCount: 4
      state: {waiting: {reason: CrashLoopBackOff}}
      lastState:
        terminated:
          exitCode: 1
          message: |
            Failed to create a session. The runner registration has been deleted from the server, please re-configure.
