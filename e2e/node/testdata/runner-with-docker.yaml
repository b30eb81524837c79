{{- /* With .Advised, the manifest differs only by what short-grace-period and stop-kills-jobs advise. */}}
{{- define "docker" -}}
        - name: dind
          image: localhost/gitea/runner:e2e
          command: [dockerd]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
{{- end }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-runner-0}
spec: {{ template "claim" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: runner}
data:
  config.yaml: |
    runner:
      file: /data/.runner
      labels: ["lab:host"]
      fetch_interval: 1s
      {{- if .Advised }}
      shutdown_timeout: 5m
      {{- end }}
    cache: {enabled: false}
    container: {docker_host: "-"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: runner}
spec:
  selector:
    matchLabels: {app: runner}
  template:
    metadata:
      labels: {app: runner}
      annotations:
        runnergate.io/scope: {{ .Repository }}
    spec:
      dnsPolicy: Default
      securityContext: {runAsUser: 1000, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      {{- if .Advised }}
      terminationGracePeriodSeconds: 330
      initContainers:
        {{ template "docker" }}
          restartPolicy: Always
      {{- end }}
      containers:
        - name: runner
          image: localhost/gitea/runner:e2e
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          env:
            - {name: GITEA_INSTANCE_URL, value: "{{ .URL }}"}
            - {name: CONFIG_FILE, value: /config/config.yaml}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /config}
        {{- if not .Advised }}
        {{ template "docker" }}
        {{- end }}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data-runner-0}}
        - {name: config, configMap: {name: runner}}
