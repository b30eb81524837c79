apiVersion: v1
kind: Pod
metadata:
  name: github-summerwind-alone
spec:
  containers:
    - name: ci
      image: summerwind/actions-runner-dind:latest
      env:
        - {name: GITHUB_URL, value: "https://forge.example.com"}
        - {name: RUNNER_REPO, value: "acme/widgets"}
        - name: RUNNER_TOKEN
          valueFrom: {secretKeyRef: {name: ci, key: token}}
