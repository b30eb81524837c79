apiVersion: batch/v1
kind: Job
metadata:
  name: runner-installer
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: apply
          image: alpine/k8s:1.34.1
          command: [sh, -ec]
          args:
            - |
              kubectl apply -f - <<-'END'
              kind: Pod
              args: forgejo-runner register --no-interactive --instance https://forge.example.com --token $CODE
              END
              kubectl exec deploy/ci -- sh -c "act_runner daemon"
          env:
            - name: CODE
              valueFrom: {secretKeyRef: {name: ci, key: token}}
