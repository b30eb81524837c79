apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerSet
metadata:
  name: arc-runner-set
spec:
  organization: acme
  serviceName: ci
  selector: {matchLabels: {app: ci}}
  template:
    metadata: {labels: {app: ci}}
