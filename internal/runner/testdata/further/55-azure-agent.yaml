apiVersion: apps/v1
kind: Deployment
metadata:
  name: azure-agent
spec:
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
    spec:
      containers:
        - name: agent
          image: example/azp-agent:4
          command: [sh, -ec]
          args:
            - |
              ./config.sh --unattended --url https://azure.example.com/acme --auth pat --token "$AZP_TOKEN"
              ./run.sh
          env:
            - name: AZP_TOKEN
              valueFrom: {secretKeyRef: {name: ci, key: token}}
