apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: image-puller
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      initContainers:
        - name: github
          image: ghcr.io/actions/actions-runner:2.336.0
          command: ["true"]
        - name: gitea
          image: gitea/act_runner:0.6.1
          command: [sh, -ec]
          args:
            - |
              echo pulled
      containers:
        - name: pause
          image: registry.k8s.io/pause:3.10
