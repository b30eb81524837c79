# There is no candidate for the token variable, and a snippet must still work as printed.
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
        - {name: runner, image: "registry.example.com/ci/our-runner:4", command: [/start.sh]}
