apiVersion: apps/v1
kind: Deployment
metadata: {name: failing}
spec:
  selector: {matchLabels: {app: failing}}
  template:
    metadata:
      labels: {app: failing}
      annotations: {runnergate.io/scope: acme/widgets}
    spec:
      initContainers:
        - name: join
          image: gitea/act_runner:0.2.13
          command: [act_runner, register, --ephemeral, --token, $(TOKEN)]
          volumeMounts: [{name: state, mountPath: /data}]
      containers:
        - name: runner
          image: gitea/act_runner:0.2.13
          command: [act_runner, daemon]
          volumeMounts: [{name: state, mountPath: /data}]
      volumes: [{name: state, emptyDir: {}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passing}
spec:
  selector: {matchLabels: {app: passing}}
  template:
    metadata:
      labels: {app: passing}
      annotations: {runnergate.io/scope: acme/widgets}
    spec:
      initContainers:
        - name: join
          image: gitea/act_runner:0.2.13
          command: [act_runner, register, --token, $(TOKEN)]
          volumeMounts: [{name: state, mountPath: /data}]
      containers:
        - name: runner
          image: gitea/act_runner:0.2.13
          command: [act_runner, daemon]
          volumeMounts: [{name: state, mountPath: /data}]
      volumes: [{name: state, emptyDir: {}}]
