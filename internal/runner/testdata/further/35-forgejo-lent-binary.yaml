apiVersion: apps/v1
kind: Deployment
metadata:
  name: forgejo-lent-binary
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      initContainers:
        - name: lend
          image: data.forgejo.org/forgejo/runner:13
          command: [cp, /bin/forgejo-runner, /tools]
          volumeMounts:
            - {name: data, mountPath: /tools}
      containers:
        - name: ci
          image: node:24
          command: [/opt/start]
          env:
            - name: REGISTRATION_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
          volumeMounts:
            - {name: data, mountPath: /tools}
      volumes:
        - name: data
          emptyDir: {}
