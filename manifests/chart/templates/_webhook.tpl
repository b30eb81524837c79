{{- define "runnergate.webhookMetadata" -}}
name: runnergate
labels:
  {{- include "runnergate.labels" . | nindent 2 }}
{{- if not .Values.tls.secretName }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/runnergate
{{- end }}
{{- end }}

{{/* What every entry shares. Takes (list $ STAGE MODE). */}}
{{- define "runnergate.webhook" -}}
{{- $root := index . 0 }}{{ $stage := index . 1 }}{{ $mode := index . 2 -}}
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
timeoutSeconds: 10
clientConfig:
  service: {name: runnergate, namespace: {{ quote $root.Release.Namespace }}, port: 443, path: /{{ $stage }}/{{ $mode }}}
  {{- with $root.Values.tls.caBundle }}
  caBundle: {{ b64enc . }}
  {{- end }}
namespaceSelector:
  matchExpressions:
    - {key: runnergate.io/mode, operator: In, values: [{{ $mode }}]}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ quote $root.Release.Namespace }}]}
{{- end }}
