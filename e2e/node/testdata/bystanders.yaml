{{- define "idle" }}
spec:
  dnsPolicy: Default
  terminationGracePeriodSeconds: 0
  securityContext: {runAsUser: 1000, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: main
      image: localhost/busybox:e2e
      command: [sleep, "86400"]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
{{- end }}
apiVersion: v1
kind: Pod
metadata:
  name: forge
{{- template "idle" }}
---
apiVersion: v1
kind: Pod
metadata:
  name: own-identity
  annotations:
    runnergate.io/scope: {{ . }}
    runnergate.io/token-env: none
{{- template "idle" }}
