{{/* Names are fixed, not taken from the release: a cluster has one runnergate. */}}

{{- define "runnergate.selector" -}}
app.kubernetes.io/name: runnergate
{{- end }}

{{/* The chart's own labels win over commonLabels, so that the selector always matches. */}}
{{- define "runnergate.labels" -}}
{{- $own := include "runnergate.selector" . | fromYaml }}
{{- $_ := set $own "app.kubernetes.io/version" .Chart.AppVersion }}
{{- merge $own (.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{/* The labels with more added. Takes (list $ MORE). */}}
{{- define "runnergate.labelsWith" -}}
{{- merge (include "runnergate.labels" (first .) | fromYaml) (last . | default dict) | toYaml }}
{{- end }}

{{- define "runnergate.image" -}}
{{- with .Values.image }}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* A keyword or name as the server reads it: in any letter case, with stray spaces. */}}
{{- define "runnergate.tidy" -}}
{{- . | trim | lower }}
{{- end }}

{{/* Not empty unless the whole install is capped at audit. */}}
{{- define "runnergate.enforces" -}}
{{- if eq (include "runnergate.tidy" .Values.mode) "enforce" }}true{{ end }}
{{- end }}

{{/* Not empty if the server may make the repair. Takes (list $ REPAIR). */}}
{{- define "runnergate.repairs" -}}
{{- range (first .).Values.watch.repairs }}
{{- if eq (include "runnergate.tidy" .) (last $) }}{{ include "runnergate.enforces" (first $) }}{{ end }}
{{- end }}
{{- end }}

{{/* The pods that the mutator judges, and the validator therefore does not. */}}
{{- define "runnergate.asksForToken" -}}
object.metadata.?annotations[?"runnergate.io/scope"].hasValue() &&
object.metadata.annotations[?"runnergate.io/token-env"].orValue("").trim().lowerAscii() != "none"
{{- end }}
