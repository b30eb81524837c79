# runnergate looks only at namespaces that have this label.
apiVersion: v1
kind: Namespace
metadata:
  name: ci
  labels:
    runnergate.io/mode: enforce
---
apiVersion: v1
kind: Namespace
metadata:
  name: ci-trial
  labels:
    runnergate.io/mode: audit
