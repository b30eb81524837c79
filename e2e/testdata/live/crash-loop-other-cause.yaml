# A new runner StatefulSet has never worked: its daemon exits at every start, 1,700 times so far.
# Right: a finding for any runner that stays down, with the container, exit code and the logs command.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: runner}
spec:
  serviceName: runner
  selector: {matchLabels: {app: runner}}
  template:
    metadata: {labels: {app: runner}}
    spec:
      initContainers:
        - name: register
          image: data.forgejo.org/forgejo/runner:12
          command: [sh, -c, 'cd /data; [ -f .runner ] || forgejo-runner register --no-interactive --instance https://forge.example.com --token "$JOIN"']
          env: [{name: JOIN, valueFrom: {secretKeyRef: {name: runner, key: token}}}]
          volumeMounts: [{name: data, mountPath: /data}]
      containers:
        - name: runner
          image: data.forgejo.org/forgejo/runner:12
          command: [sh, -c, 'apk add git && exec forgejo-runner daemon']
          workingDir: /data
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: runner-0}
status:
  phase: Running
  conditions: [{type: Ready, status: "False", lastTransitionTime: NOW-24h}]
  initContainerStatuses: [{name: register, ready: true, state: {terminated: {exitCode: 0}}}]
  containerStatuses:
    - name: runner
      restartCount: 1700
      state: {waiting: {reason: CrashLoopBackOff}}
      lastState: {terminated: {exitCode: 99, message: "ERROR: Unable to open log: Permission denied"}}
