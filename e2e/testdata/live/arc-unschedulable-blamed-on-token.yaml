# Namespace prefix: github
# A legacy ARC pod has been unschedulable for hours, so its token has run out as well.
# Right: name the scheduling failure first, since a new pod would wait in the same way.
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
  annotations: {actions-runner-controller/token-expires-at: NOW-24h}
  ownerReferences: [{apiVersion: actions.summerwind.dev/v1alpha1, kind: Runner, name: legacy-a-b, controller: true}]
spec:
  restartPolicy: OnFailure
  containers:
    - name: runner
      image: summerwind/actions-runner:latest
      env: [{name: RUNNER_REPO, value: acme/widgets}, {name: RUNNER_TOKEN, value: made-up}]
    - {name: docker, image: "docker:dind"}
status:
  phase: Pending
  conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: "0/3 nodes are available: 3 Insufficient cpu.", lastTransitionTime: NOW-24h}]
