apiVersion: apps/v1
kind: Deployment
metadata:
  name: github-repository-url
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: example/github-runner:1
          env:
            - {name: RUNNER_REPOSITORY_URL, value: "https://forge.example.com/acme/widgets.git"}
            - name: RUNNER_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
          volumeMounts:
            - {name: data, mountPath: /work}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: data}
