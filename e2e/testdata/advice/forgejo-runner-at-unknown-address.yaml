# Namespace prefix: forgejo
# The first configured forge is of a type that fits, but is not granted to this namespace.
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
          image: code.forgejo.org/forgejo/runner:12
          command: [sh, -c, 'forgejo-runner register --instance http://forgejo.git.svc:3000 --token "$JOIN"; forgejo-runner daemon']
