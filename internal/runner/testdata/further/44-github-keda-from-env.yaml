apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: github-keda-from-env
spec:
  envSourceContainerName: ci
  triggers:
    - type: github-runner
      metadata: {ownerFromEnv: WHO, repos: widgets, runnerScope: repo}
  jobTargetRef:
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: dockerd
            image: docker:28-dind
          - name: ci
            image: registry.example.com/ci/worker:3
            env:
              - {name: WHO, value: "acme"}
              - name: GITHUB_PAT
                valueFrom: {secretKeyRef: {name: ci, key: pat}}
