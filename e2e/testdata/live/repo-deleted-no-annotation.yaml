# A Forgejo runner with no runnergate annotation crash-loops as unregistered because its repository was deleted.
# Right: say that the repository may be gone, and offer removal (workload, claim, Secret) beside "register again".
# In an enforced namespace, adding the scope is then refused, so the clean-up list is out of reach.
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
          command: [sh, -c, '[ -n "$(find .runner -mtime -30)" ] || forgejo-runner register --no-interactive --instance https://forge.example.com --token "$JOIN"']
          env: [{name: JOIN, valueFrom: {secretKeyRef: {name: publisher-token, key: token}}}]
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
