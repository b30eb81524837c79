# Namespace prefix: github
# GitHub answers a runner that is too old with the same 404 as a bad token.
# Right: runner-version-deprecated, and not token-rejected.
apiVersion: apps/v1
kind: Deployment
metadata: {name: tooold}
spec:
  selector: {matchLabels: {app: tooold}}
  template:
    metadata:
      labels: {app: tooold}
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
metadata: {labels: {app: tooold}}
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
            Http response code: NotFound from 'POST https://api.github.com/actions/runner-registration'
            ERROR: Your runner version is out of date and can no longer register with GitHub.
