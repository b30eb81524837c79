apiVersion: apps/v1
kind: Deployment
metadata:
  name: task-runner
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: tasks
          image: example/task-runner:5
          env:
            - {name: GITHUB_OWNER, value: "acme"}
            - {name: REPO_URL, value: "https://forge.example.com/acme/widgets"}
            - name: GITHUB_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
