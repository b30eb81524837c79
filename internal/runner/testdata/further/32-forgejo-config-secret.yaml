apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: forgejo-config-secret
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: data.forgejo.org/forgejo/runner:13
          args: [forgejo-runner, daemon, --config=/etc/ci/config.yaml]
          volumeMounts:
            - {name: config, mountPath: /etc/ci}
      volumes:
        - name: config
          secret: {secretName: ci}
