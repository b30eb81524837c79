# Declaring a scope is only good advice if the runner is then admitted.
apiVersion: apps/v1
kind: Deployment
metadata: {name: runner}
spec:
  selector: {matchLabels: {app: runner}}
  template:
    metadata:
      labels: {app: runner}
    spec:
      containers:
        - name: runner
          image: code.forgejo.org/forgejo/runner:12
          command: [sh, -c, 'forgejo-runner register --instance https://forge.example.com --token "$(cat /join/code)"; forgejo-runner daemon']
          volumeMounts: [{name: join, mountPath: /join}]
      volumes: [{name: join, secret: {secretName: join}}]
