# Namespace prefix: github
# A scale set with no jobs has no runners. Its listener is in another namespace.
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: pool}
spec:
  githubConfigUrl: https://github.example.com/acme/widgets
  minRunners: 0
  template:
    spec:
      containers: [{name: runner, image: "ghcr.io/actions/actions-runner:2.336.0", command: [/home/runner/run.sh]}]
