# The ScaledJob was paused on purpose.
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: runner, annotations: {autoscaling.keda.sh/paused: "true"}}
spec:
  maxReplicaCount: 6
  rollout: {strategy: gradual}
  triggers: [{type: forgejo-runner, metadata: {name: pool, address: "https://forge.example.com", global: "true", labels: docker}}]
  jobTargetRef:
    backoffLimit: 0
    template:
      metadata: {labels: {app: runner}}
      spec:
        restartPolicy: Never
        initContainers: [{name: dind, image: "docker:29-dind", restartPolicy: Always, securityContext: {privileged: true}}]
        containers:
          - name: runner
            image: data.forgejo.org/forgejo/runner:12
            command: [sh, -c, 'forgejo-runner one-job --wait --url https://forge.example.com --uuid "$(cat /id/uuid)" --token-url file:///id/token']
            volumeMounts: [{name: id, mountPath: /id}]
        volumes: [{name: id, secret: {secretName: runner}}]
status: {conditions: [{type: Ready, status: Unknown}, {type: Paused, status: "True", reason: ScaledJobPaused}]}
