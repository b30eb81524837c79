{{- define "runnergate.webhookMetadata" -}}
name: runnergate
labels:
  {{- include "runnergate.labels" . | nindent 2 }}
{{- if not .Values.tls.secretName }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/runnergate
{{- end }}
{{- end }}

{{/*
The CA of the user's own certificate, in base64. It is often given with --set-file, which Helm
forgets at the next upgrade. So the installed one is kept, as long as the Secret is the same.
*/}}
{{- define "runnergate.caBundle" -}}
{{- if .Values.tls.caBundle }}
{{- b64enc .Values.tls.caBundle }}
{{- else if .Values.tls.secretName }}
{{- $hooks := lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" "runnergate" }}
{{- $deployment := lookup "apps/v1" "Deployment" .Release.Namespace "runnergate" }}
{{- range dig "spec" "template" "spec" "volumes" list $deployment }}
{{- if and $hooks (eq .name "tls") (eq (dig "secret" "secretName" "" .) $.Values.tls.secretName) }}
{{- (first $hooks.webhooks).clientConfig.caBundle }}
{{- end }}
{{- end }}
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
  {{- with include "runnergate.caBundle" $root }}
  caBundle: {{ . }}
  {{- end }}
namespaceSelector:
  matchExpressions:
    - {key: runnergate.io/mode, operator: In, values: [{{ $mode }}]}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ quote $root.Release.Namespace }}]}
{{- end }}
