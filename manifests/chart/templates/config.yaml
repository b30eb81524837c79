apiVersion: v1
kind: ConfigMap
metadata:
  name: runnergate
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "runnergate.config" . | nindent 4 }}
