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
  {{- with .Values.tls.clientCA }}
  {{- if or (not (contains "-----BEGIN CERTIFICATE-----" .)) (contains "PRIVATE KEY" .) }}
  {{- fail "tls.clientCA must be the PEM of a certificate, with no key, and not base64" }}
  {{- end }}
  client-ca.crt: {{ quote . }}
  {{- end }}
