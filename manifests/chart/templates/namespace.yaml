{{- if .Values.createNamespace }}
{{- $level := .Values.hostNetwork | ternary "privileged" "restricted" }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labelsWith" (list . (dict "pod-security.kubernetes.io/enforce" $level)) | nindent 4 }}
{{- end }}
