# Namespace prefix: github
# KEDA adds its finalizer with a typed Update, which stores cpu as "500m" and memory as "1Gi".
# Apply, store the canonical quantities as KEDA does, delete acme/kedarepo, then apply this file again: denied.
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: quantity}
spec:
  jobTargetRef:
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: runner
            image: myoung34/github-runner:latest
            resources: {requests: {cpu: "0.5", memory: 1024Mi}, limits: {cpu: 2}}
            env:
              - {name: REPO_URL, value: "https://github.example.com/acme/kedarepo"}
              - {name: ACCESS_TOKEN, valueFrom: {secretKeyRef: {name: pat, key: pat}}}
  triggers:
    - type: github-runner
      metadata: {githubApiURL: "https://github.example.com/api/v3", owner: acme, runnerScope: repo, repos: kedarepo}
