# Namespace prefix: github
# A runner pod was evicted in mid-job for filling the node's disk. Users see only a cancelled job.
# Right: report the recent eviction and its reason, and suggest an ephemeral-storage request.
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata: {name: legacy}
spec: {replicas: 1, template: {spec: {repository: acme/widgets}}}
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerReplicaSet
metadata:
  name: legacy-a
  ownerReferences: [{apiVersion: actions.summerwind.dev/v1alpha1, kind: RunnerDeployment, name: legacy, controller: true}]
spec: {replicas: 1, template: {spec: {repository: acme/widgets}}}
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: Runner
metadata:
  name: legacy-a-b
  ownerReferences: [{apiVersion: actions.summerwind.dev/v1alpha1, kind: RunnerReplicaSet, name: legacy-a, controller: true}]
spec: {repository: acme/widgets}
---
apiVersion: v1
kind: Pod
metadata:
  name: legacy-a-b
  labels: {actions-runner-controller/inject-registration-token: "true", actions-runner: ""}
  annotations: {actions-runner-controller/token-expires-at: NOW+1h}
  ownerReferences: [{apiVersion: actions.summerwind.dev/v1alpha1, kind: Runner, name: legacy-a-b, controller: true}]
spec:
  restartPolicy: OnFailure
  containers:
    - name: runner
      image: summerwind/actions-runner:latest
      env: [{name: RUNNER_REPO, value: acme/widgets}, {name: RUNNER_TOKEN, value: made-up}]
    - {name: docker, image: "docker:dind"}
status:
  phase: Failed
  reason: Evicted
  message: "The node was low on resource: ephemeral-storage."
