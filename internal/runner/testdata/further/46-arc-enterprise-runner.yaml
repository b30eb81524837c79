apiVersion: actions.summerwind.dev/v1alpha1
kind: Runner
metadata:
  name: arc-enterprise-runner
spec:
  enterprise: acme
