# Namespace prefix: github
# The container restarted with its old configuration, so it cannot register again.
# Right: runner-down, and not token-rejected.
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
          image: registry.example.com/ci/github-runner:stable
          terminationMessagePolicy: FallbackToLogsOnError
          env: [{name: REPO_URL, value: "https://github.example.com/acme/widgets"}]
---
apiVersion: v1
kind: Pod
metadata: {labels: {app: runner}}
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
            Cannot configure the runner because it is already configured. To reconfigure the runner, run './config.sh remove' first.
            An error occurred: Not configured. Run config.(sh/cmd) to configure the runner.
