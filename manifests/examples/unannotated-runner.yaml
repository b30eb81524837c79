# A runner as people have them before runnergate: its own token, and no annotation.
# `runnergate adopt` finds its scope on the forge, and writes its patch.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tools-runner
spec:
  selector:
    matchLabels: {app: tools-runner}
  template:
    metadata:
      labels: {app: tools-runner}
    spec:
      containers:
        - name: runner
          image: docker.io/gitea/act_runner:0.2.13
          env:
            - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
            - name: GITEA_RUNNER_REGISTRATION_TOKEN
              valueFrom: {secretKeyRef: {name: tools-runner, key: token}}
