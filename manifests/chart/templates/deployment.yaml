{{- if and .Values.hostNetwork (eq (int .Values.ports.webhook) 10250) }}
{{- fail "ports.webhook: with hostNetwork, 10250 is the kubelet's port: choose another, such as 10260" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: runnergate
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  # A bad configuration never becomes Ready, so the old pods go on serving.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "runnergate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "runnergate.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        {{- /* The server reads its configuration once, so a change must roll the pods. */}}
        {{- $checksum := dict "checksum/config" (include "runnergate.config" . | sha256sum) }}
        {{- with .Values.tls.clientCA }}{{ $_ := set $checksum "checksum/client-ca" (sha256sum .) }}{{ end }}
        {{- merge $checksum (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: runnergate
      terminationGracePeriodSeconds: 30
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "runnergate.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: runnergate
          image: {{ include "runnergate.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --config=/etc/runnergate/config/config.yaml
            - --cert-dir=/etc/runnergate/tls
            {{- if .Values.tls.clientCA }}
            - --client-ca=/etc/runnergate/config/client-ca.crt
            {{- end }}
            - --webhook-address=:{{ .Values.ports.webhook }}
            - --metrics-address=:{{ .Values.ports.metrics }}
            - --health-address=:{{ .Values.ports.health }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: webhook, containerPort: {{ .Values.ports.webhook }}}
            - {name: metrics, containerPort: {{ .Values.ports.metrics }}}
            - {name: health, containerPort: {{ .Values.ports.health }}}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Keep listening until the API server has seen the endpoint go.
            preStop:
              sleep: {seconds: 5}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/runnergate/config, readOnly: true}
            - {name: tls, mountPath: /etc/runnergate/tls, readOnly: true}
            - {name: credentials, mountPath: /etc/runnergate/credentials, readOnly: true}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: runnergate}
        - name: tls
          secret:
            secretName: {{ .Values.tls.secretName | default "runnergate-tls" | quote }}
        - name: credentials
          projected:
            sources:
              {{- include "runnergate.credentialSources" . | nindent 14 }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
