apiVersion: apps/v1
kind: Deployment
metadata:
  name: gitea-token-from-api
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      initContainers:
        - name: join
          image: gitea/act_runner:0.6.1
          command: [sh, -ec]
          args:
            - |
              [ -z "$TOKEN" ] && exit 1
              TOKEN=$(curl -sX POST -H "Authorization: token $TOKEN" "$GITEA_INSTANCE_URL/api/v1/admin/actions/runners/registration-token" | jq -r .token)
              act_runner register --no-interactive --instance "$GITEA_INSTANCE_URL" --token "$TOKEN"
          env:
            - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
            - name: TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
          volumeMounts:
            - {name: data, mountPath: /data}
      containers:
        - name: ci
          image: gitea/act_runner:0.6.1
          command: [act_runner, daemon]
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          emptyDir: {}
