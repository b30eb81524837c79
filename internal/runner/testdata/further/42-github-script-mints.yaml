apiVersion: apps/v1
kind: Deployment
metadata:
  name: github-script-mints
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: ci
          image: ghcr.io/actions/actions-runner:2.336.0
          command: [sh, -ec]
          args:
            - |
              code=`curl -sX POST -u ":$GH_TOKEN" https://forge.example.com/api/v3/orgs/$ORG/actions/runners/registration-token | jq -r .token`
              trap './config.sh remove --token "$code"' EXIT
              ./config.sh --unattended --url "https://forge.example.com/${ORG}" --token "$code"
              ./run.sh & wait
          env:
            - {name: ORG, value: "acme"}
            - name: GH_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: pat}}
