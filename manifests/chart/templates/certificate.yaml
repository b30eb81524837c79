{{- with .Values.tls }}
{{- if and .secretName .issuerRef }}{{ fail "tls: set secretName or issuerRef, not both" }}{{ end }}
{{- if ne (empty .secretName) (empty (include "runnergate.caBundle" $)) }}{{ fail "tls: secretName and caBundle go together" }}{{ end }}
{{- if and .caBundle (not (contains "-----BEGIN CERTIFICATE-----" .caBundle)) }}
{{- fail "tls.caBundle must be PEM text, not base64: try --set-file tls.caBundle=ca.crt" }}
{{- end }}
{{- end }}
{{- if not .Values.tls.secretName }}
{{- if not .Values.tls.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: runnergate-selfsigned
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: runnergate-ca
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: runnergate-ca
  secretName: runnergate-ca
  duration: 87600h
  # With one key for good, the old and the renewed CA each verify the other's
  # leaves, so it does not matter whether the bundle or a pod changes first.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: runnergate-selfsigned}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: runnergate-ca
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
spec:
  ca: {secretName: runnergate-ca}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: runnergate
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
spec:
  secretName: runnergate-tls
  dnsNames:
    - runnergate.{{ .Release.Namespace }}.svc
  duration: 2160h
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef:
    {{- .Values.tls.issuerRef | default (dict "kind" "Issuer" "name" "runnergate-ca") | toYaml | nindent 4 }}
{{- end }}
