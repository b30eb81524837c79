apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: gitea-keda-org
spec:
  triggers:
    - type: gitea-runner
      metadata: {address: "https://forge.example.com", global: "true", org: acme}
  jobTargetRef:
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: ci
            image: ghcr.io/example/act_runner:1
            env:
              - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
              - name: GITEA_RUNNER_REGISTRATION_TOKEN
                valueFrom: {secretKeyRef: {name: ci, key: token}}
