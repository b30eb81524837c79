# Namespace prefix: github
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: failing}
spec:
  githubConfigUrl: https://github.example.com/acme/widgets
  template:
    spec:
      containers: [{name: runner, image: "ghcr.io/actions/actions-runner:2.111.0", command: [/home/runner/run.sh]}]
---
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: passing}
spec:
  githubConfigUrl: https://github.example.com/acme/widgets
  template:
    spec:
      containers: [{name: runner, image: "ghcr.io/actions/actions-runner:2.336.0", command: [/home/runner/run.sh]}]
