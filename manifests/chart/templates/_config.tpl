{{/* The server's configuration file. */}}
{{- define "runnergate.config" -}}
{{- $forges := list }}
{{- range .Values.forges }}
{{- $forges = append $forges (include "runnergate.forge" . | fromYaml) }}
{{- end }}
{{- $rules := dict }}
{{- range $id, $override := .Values.rules }}
{{- /* YAML reads a bare off as false. */}}
{{- $_ := set $rules $id ($override | default "off") }}
{{- end -}}
apiVersion: runnergate.io/v1alpha1
kind: Config
mode: {{ include "runnergate.tidy" .Values.mode }}
{{ dict "forges" $forges | toYaml }}
{{ dict "rules" $rules | toYaml }}
{{ dict "watch" .Values.watch | toYaml }}
preflightImage: {{ .Values.preflightImage | default (include "runnergate.image" .) | quote }}
{{- end }}

{{/* One forge, with each Secret replaced by the file that it is mounted as. */}}
{{- define "runnergate.forge" -}}
{{- $app := .app | default dict }}
{{- if ne 1 (list .tokenSecret .tokenFile $app.privateKeySecret $app.privateKeyFile | compact | len) }}
{{- fail (printf "forges: %q needs exactly one of tokenSecret, tokenFile, app.privateKeySecret and app.privateKeyFile" .name) }}
{{- end }}
{{- if and .caSecret .caFile }}
{{- fail (printf "forges: %q sets both caSecret and caFile" .name) }}
{{- end }}
{{- $dir := printf "/etc/runnergate/credentials/%s" (include "runnergate.tidy" .name) }}
{{- $forge := omit . "tokenSecret" "caSecret" "app" }}
{{- if .tokenSecret }}{{ $_ := set $forge "tokenFile" (printf "%s/token" $dir) }}{{ end }}
{{- if .caSecret }}{{ $_ := set $forge "caFile" (printf "%s/ca.crt" $dir) }}{{ end }}
{{- with $app }}
{{- /* Helm would print a long number as 1.234567e+06. */}}
{{- $id := kindIs "string" .id | ternary .id (.id | int64 | toString) }}
{{- $_ := set $forge "app" (dict "id" $id "privateKeyFile" (.privateKeyFile | default (printf "%s/private-key.pem" $dir))) }}
{{- end }}
{{- toYaml $forge }}
{{- end }}

{{/* What is mounted at /etc/runnergate/credentials. A Secret's key defaults to the file's name. */}}
{{- define "runnergate.credentialSources" -}}
- secret:
    name: {{ .Values.credentialsSecret | quote }}
    optional: true
{{- range $forge := .Values.forges }}
{{- range $file, $secret := dict "token" .tokenSecret "ca.crt" .caSecret "private-key.pem" (.app).privateKeySecret }}
{{- with $secret }}
- secret:
    name: {{ .name | quote }}
    items:
      - key: {{ .key | default $file | quote }}
        path: {{ include "runnergate.tidy" $forge.name }}/{{ $file }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
