apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gitea-su-trimmed-token
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: gitea/act_runner:0.6.1
          command: [sh, -ec]
          args:
            - |
              # don't register twice
              export CODE="$(printf %s "$RAW" | tr -d '\n')"
              [ -s /data/.runner ] || su ci -c 'act_runner -c /etc/ci.yaml register --instance "$GITEA_INSTANCE_URL" --token="$CODE"' 2>&1
              exec act_runner -c /etc/ci.yaml daemon
          env:
            - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
            - name: RAW
              valueFrom: {secretKeyRef: {name: ci, key: token}}
