apiVersion: apps/v1
kind: Deployment
metadata:
  name: forgejo-rendered-connection
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      initContainers:
        - name: render
          image: busybox:1.37
          command: [sh, -ec]
          args:
            - |
              cat > /data/config.yaml <<END
              # the runner's only connection
              server:
                connections:
                  home: {url: "https://forge.example.com", uuid: "$ID", token: "$RUNNER_REGISTRATION_TOKEN"}
              END
          env:
            - name: ID
              valueFrom: {secretKeyRef: {name: ci, key: id}}
            - name: RUNNER_REGISTRATION_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
          volumeMounts:
            - {name: data, mountPath: /data}
      containers:
        - name: ci
          image: data.forgejo.org/forgejo/runner:13
          command: [forgejo-runner, daemon, --config, /data/config.yaml]
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          emptyDir: {}
