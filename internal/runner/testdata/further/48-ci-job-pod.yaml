apiVersion: v1
kind: Pod
metadata:
  name: ci-job-pod
spec:
  containers:
    - name: job
      image: registry.example.com/ci/forgejo-runner:node24
      command: [tail]
      args: [-f, /dev/null]
