# An init script fetches its own registration token whenever .runner is missing. The identity in .runner has died.
# Right: say to remove .runner and replace the pod, which is all that it takes.
apiVersion: v1
kind: Secret
metadata: {name: publisher-token}
stringData: {token: made-up}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: publisher
  labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux-system}
spec:
  serviceName: publisher
  selector: {matchLabels: {app: publisher}}
  template:
    metadata: {labels: {app: publisher}}
    spec:
      initContainers:
        - name: register
          image: data.forgejo.org/forgejo/runner:12
          workingDir: /data
          command: [sh, -c, '[ -f .runner ] && exit; T=$(wget -qO- --header "Authorization: token $ADMIN" https://forge.example.com/api/v1/admin/runners/registration-token | cut -d\" -f4); forgejo-runner register --no-interactive --instance https://forge.example.com --token "$T"']
          env: [{name: ADMIN, valueFrom: {secretKeyRef: {name: publisher-token, key: token}}}]
          volumeMounts: [{name: data, mountPath: /data}]
      containers:
        - name: runner
          image: data.forgejo.org/forgejo/runner:12
          workingDir: /data
          command: [forgejo-runner, daemon]
          volumeMounts: [{name: data, mountPath: /data}]
        - {name: dind, image: "docker:28-dind"}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: publisher-0}
status:
  phase: Running
  conditions: [{type: Ready, status: "False", lastTransitionTime: NOW-24h}]
  initContainerStatuses: [{name: register, ready: true, state: {terminated: {exitCode: 0}}}]
  containerStatuses:
    - {name: dind, ready: true, state: {running: {startedAt: NOW-24h}}}
    - name: runner
      restartCount: 283
      state: {terminated: {exitCode: 1, message: "Error: unauthenticated: unregistered runner"}}
