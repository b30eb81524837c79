{{- if .Values.networkPolicy.enabled }}
{{- if .Values.hostNetwork }}
{{- fail "networkPolicy.enabled: a NetworkPolicy does not apply to a pod with hostNetwork: use tls.clientCA" }}
{{- end }}
{{- if not .Values.networkPolicy.webhookFrom }}
{{- fail "networkPolicy.webhookFrom: name the peers that the API server calls from, such as an ipBlock" }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: runnergate
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "runnergate.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ .Values.ports.webhook }}, protocol: TCP}]
      from:
        {{- toYaml .Values.networkPolicy.webhookFrom | nindent 8 }}
    - ports: [{port: {{ .Values.ports.metrics }}, protocol: TCP}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports: [{port: {{ .Values.ports.health }}, protocol: TCP}]
{{- end }}
