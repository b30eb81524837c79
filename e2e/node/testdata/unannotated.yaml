{{- /* A runner as people have it before runnergate. */ -}}
apiVersion: v1
kind: Secret
metadata: {name: own-token}
stringData: { {{- .Variable }}: {{ .Token }}}
---
{{- if and .Claim (eq .Kind "Deployment") }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-runner-0}
spec: {{ template "claim" }}
---
{{- end }}
{{- if .Script }}
apiVersion: v1
kind: ConfigMap
metadata: {name: scripts}
data:
  start.sh: |
    set -e
    if [ ! -s .runner ]; then
      gitea-runner -c /gitea-runner.yaml register --no-interactive --instance "$GITEA_INSTANCE_URL" --token "$JOIN"
    fi
    exec gitea-runner -c /gitea-runner.yaml daemon
---
{{- end }}
apiVersion: apps/v1
kind: {{ .Kind }}
metadata: {name: runner}
spec:
  {{- if eq .Kind "StatefulSet" }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {{ template "claim" }}
  {{- end }}
  selector:
    matchLabels: {app: runner}
  template:
    metadata:
      labels: {app: runner}
    spec:
      dnsPolicy: Default
      securityContext: {runAsUser: 1000, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: runner
          image: localhost/gitea/runner:e2e
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          {{- if .Script }}
          command: [sh, /scripts/start.sh]
          {{- end }}
          {{- if .EnvFrom }}
          envFrom: [{secretRef: {name: own-token}}]
          {{- end }}
          env:
            - {name: GITEA_INSTANCE_URL, value: "{{ .URL }}"}
            {{- if not .EnvFrom }}
            - name: {{ .Variable }}
              valueFrom: {secretKeyRef: {name: own-token, key: {{ .Variable }}}}
            {{- end }}
          volumeMounts:
            - {name: data, mountPath: /data}
            {{- if .Script }}
            - {name: scripts, mountPath: /scripts}
            {{- end }}
      volumes:
        {{- if not .Claim }}
        - {name: data, emptyDir: {}}
        {{- else if eq .Kind "Deployment" }}
        - {name: data, persistentVolumeClaim: {claimName: data-runner-0}}
        {{- end }}
        {{- if .Script }}
        - {name: scripts, configMap: {name: scripts}}
        {{- end }}
