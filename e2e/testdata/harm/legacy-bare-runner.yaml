# Namespace prefix: github
# A standalone legacy Runner. When its pod is deleted, ARC deletes the Runner too.
# The pod was Pending until its token expired.
apiVersion: actions.summerwind.dev/v1alpha1
kind: Runner
metadata: {name: solo}
spec: {repository: acme/widgets, ephemeral: false, dockerEnabled: false}
---
apiVersion: v1
kind: Pod
metadata:
  name: solo
  labels: {actions-runner-controller/inject-registration-token: "true", actions-runner: ""}
  annotations: {actions-runner-controller/token-expires-at: NOW-1h}
  ownerReferences: [{apiVersion: actions.summerwind.dev/v1alpha1, kind: Runner, name: solo, controller: true}]
spec:
  restartPolicy: OnFailure
  containers: [{name: runner, image: "summerwind/actions-runner:latest"}]
