apiVersion: v1
kind: Pod
metadata:
  name: gitea-downloaded-binary
spec:
  containers:
    - name: ci
      image: debian:13
      command: [sh, -ec]
      args:
        - |
          curl -fsSLo /tmp/agent https://downloads.example.com/act_runner-0.6.1-linux-amd64
          chmod +x /tmp/agent
          /tmp/agent register --no-interactive --instance https://forge.example.com --token "$JOIN_CODE"
          exec /tmp/agent daemon
      env:
        - name: JOIN_CODE
          valueFrom: {secretKeyRef: {name: ci, key: token}}
