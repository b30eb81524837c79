{{- define "claim" -}}
{accessModes: [ReadWriteOncePod], storageClassName: "", resources: {requests: {storage: 1Gi}}}
{{- end }}
{{- with .Token }}
apiVersion: v1
kind: Secret
metadata: {name: own-token}
stringData: {token: {{ . }}}
---
{{- end }}
{{- if eq .Kind "Deployment" }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-runner-0}
spec: {{ template "claim" }}
---
{{- end }}
apiVersion: apps/v1
kind: {{ .Kind }}
metadata: {name: runner}
spec:
  {{- if eq .Kind "Deployment" }}
  progressDeadlineSeconds: {{ or .ProgressDeadline 600 }}
  {{- else }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {{ template "claim" }}
  {{- end }}
  selector:
    matchLabels: {app: runner}
  template:
    metadata:
      labels: {app: runner}
      annotations:
        {{- with .Repository }}
        runnergate.io/scope: {{ . }}
        {{- end }}
        {{- if .Preflight }}
        runnergate.io/state-file: /data/.runner
        {{- end }}
    spec:
      dnsPolicy: Default
      terminationGracePeriodSeconds: 60
      securityContext: {runAsUser: 1000, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: runner
          image: localhost/gitea/runner:e2e
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          env:
            - {name: GITEA_INSTANCE_URL, value: "{{ .URL }}"}
            {{- if .Token }}
            - name: GITEA_RUNNER_REGISTRATION_TOKEN
              valueFrom: {secretKeyRef: {name: own-token, key: token}}
            {{- end }}
          volumeMounts:
            - {name: data, mountPath: /data}
      {{- if eq .Kind "Deployment" }}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: data-runner-0}
      {{- end }}
